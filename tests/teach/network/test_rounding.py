import pytest

from edge.vision.network.winograd import fullness
from edge.vision.weights import LayerShape

torch = pytest.importorskip("torch", reason="needs the teach extra")


def test_small_weights_err_less_than_plain_rounding_on_inputs_that_go_together():
    from edge.teach.network.rounding import input_products, rounded

    functional = torch.nn.functional
    torch.manual_seed(0)
    weights = torch.randn(32, 3, 3, 8)
    seen, unseen = functional.avg_pool2d(torch.randn(2, 8, 64, 64) + torch.randn(2, 1, 64, 64), 3, 1).relu().split(1)
    whole, step = rounded(weights, input_products(seen, LayerShape(32)), LayerShape(32))
    assert torch.equal(whole, whole.round()) and whole.abs().mean() < 10

    def error(steps):
        return functional.conv2d(unseen, (steps * step[:, None, None, None] - weights).permute(0, 3, 1, 2)).std()

    assert error(whole) < 0.7 * error((weights / step[:, None, None, None]).round())


def test_a_few_large_weights_are_made_to_fit_winograds_method():
    from edge.teach.network.rounding import rounded

    weights = torch.zeros(32, 3, 3, 8)
    weights[:, :, 1, :2] = 1
    whole, step = rounded(weights, torch.eye(72), LayerShape(32))
    assert 0.9 < fullness(whole.numpy()).max() <= 1
    assert torch.allclose(whole * step[:, None, None, None], weights, atol=0.03)


def test_a_layer_with_no_weights_and_no_inputs_stays_empty():
    from edge.teach.network.rounding import rounded

    whole, step = rounded(torch.zeros(32, 1, 1, 8), torch.zeros(8, 8), LayerShape(32, (1, 1)))
    assert not whole.any() and (step > 0).all()
