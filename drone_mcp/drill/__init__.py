"""The drill: a misbehaving agent, bad weather and faults, judged from true positions."""
