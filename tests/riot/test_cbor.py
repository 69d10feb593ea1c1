import pytest

from support.riot import BOARD, App


@pytest.mark.board
@pytest.mark.parametrize("board", [BOARD, "microbit"])
def test_cbor(board):
    assert "SUCCESS" in App("tests/riot/cbor", board).test()
