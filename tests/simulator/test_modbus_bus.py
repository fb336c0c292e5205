"""Three nodes on one simulated RS-485 bus at 19,200 baud, where each byte takes its real time."""

from edge.simulator.faults import FAULTS
from tests.support.bus_layouts import BUS, HANDING_OVER
from tests.support.lines import check_promise, run_line


def test_a_thousand_boards_with_every_fault_get_no_wrong_cut(tmp_path):
    run = run_line(BUS._replace(gap_mm=1000), 1000, tmp_path, FAULTS)
    print(check_promise(run, 1000))
    assert {outcome.fault for outcome in run.outcomes} == {"", *FAULTS}
    hard = [outcome for outcome in run.outcomes if outcome.fault and not FAULTS[outcome.fault].mendable]
    assert len(run.lost()) <= 3 * len(hard)  # the boards that are between the photocell and a camera


def test_a_fault_that_a_retry_can_mend_costs_no_board(tmp_path):
    run = run_line(
        BUS._replace(gap_mm=1000), 40, tmp_path, ["noise", "echo", "lost_ack", "unplug", "id_twice"], share=1
    )
    check_promise(run, 40)
    assert not run.lost()


def test_nodes_never_talk_at_once_and_hand_over_through_the_registers(tmp_path):
    run = run_line(HANDING_OVER._replace(gap_mm=3000), 4, tmp_path)
    assert not run.lost()
    assert not run.line.wirings[0].cable.collisions
    for outcome in run.outcomes:
        first, second, _ = outcome.records
        assert sum(defect.nodes_back == 1 for defect in second.defects) == len(first.defects) > 0
