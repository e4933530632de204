# A process has run its tick for this simulated time, so the simulator may take its next step.
string process
builtin_interfaces/Time stamp
