"""The types of write. Each is one class, with its fields, its route, its event and its effect."""
