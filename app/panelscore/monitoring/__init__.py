"""How a model behaves in use."""
