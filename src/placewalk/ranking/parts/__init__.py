"""What the optional parts of a query do. Each is a step that runs before the method scores a block."""
