"""What channels and programs call: `Gateway`, and a few functions that work without opening one."""
