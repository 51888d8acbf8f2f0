"""How sure the components are."""
