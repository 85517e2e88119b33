"""How `blend` learns its weights: queries from the past, their signals as examples, and gradient descent."""
