"""A virtual line to run a node on: boards, conveyor, controller and trimmer."""
