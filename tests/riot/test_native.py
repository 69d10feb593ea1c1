from support.riot import App


def test_a_signal_that_came_just_before_idling_is_not_slept_through():
    assert "SUCCESS" in App("tests/riot/native", "native64").test()
