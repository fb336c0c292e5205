"""Lines with three nodes on one Modbus bus."""

from edge.simulator.line import Layout

BUS = Layout(nodes=3, protocol="modbus", baud=19_200, parity="even", shared_bus=True, deadline_mm=3000, step_s=0.002)
# Pages of defects take their time, so the saws and nodes stand further apart.
HANDING_OVER = BUS._replace(hand_over=True, deadline_mm=4000, node_spacing_mm=8000)
