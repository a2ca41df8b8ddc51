"""The ways in and out. A channel proves who is speaking and translates its wire format; it holds no memory logic."""
