import pytest

from onh_core.training.loader import PrefetchLoader


@pytest.fixture(autouse=True, params=[1, 1000], ids=["no processor to spare", "on a thread"])
def processors(request, monkeypatch):
    monkeypatch.setattr("os.cpu_count", lambda: request.param)


def test_every_batch_comes_once_and_in_order_in_each_epoch():
    loader = PrefetchLoader(range(9), batch_size=2)
    assert [[batch.tolist() for batch in loader] for _ in range(2)] == [[[0, 1], [2, 3], [4, 5], [6, 7], [8]]] * 2


def test_an_error_in_a_sample_ends_the_run():
    with pytest.raises(ZeroDivisionError):
        list(PrefetchLoader(range(9), collate_fn=lambda batch: 1 / (batch[0] - 5)))
