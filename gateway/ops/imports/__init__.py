"""Stores what the importers read, and reads the formats that need an understanding of language.

`service` archives entries and keeps the checkpoints. `text` reads notes, and hands chats to `chat_logs` and `whatsapp`.
`owner` decides which speaker is the owner. Finding the files, and all other formats, are in `channels.imports`.
"""
