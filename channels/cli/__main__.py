from channels.entry import main

main()
