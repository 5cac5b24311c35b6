"""The plugin contracts and the registry. Nothing here imports a component."""
