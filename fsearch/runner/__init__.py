"""Batches of unit indices in, costs out. The runner never sees X."""
