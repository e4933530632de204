"""What every node shares: its runtime, conversions and feeds."""
