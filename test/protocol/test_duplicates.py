from cartpole_mpc.protocol.duplicates import DuplicateDetector


def verdicts(numbers, period=0.01):
    detector = DuplicateDetector()
    return [detector.heard(number, k * period) for k, number in enumerate(numbers)]


def in_turn(first, second, count=20):
    return [number for k in range(count) for number in (first + k, second + k)]


def test_two_publishers_are_found_even_if_they_began_together():
    assert any(verdicts(in_turn(500, 1)))
    assert any(verdicts(in_turn(1, 1)))


def test_restarts_lost_messages_and_a_middleware_with_no_numbers_are_not_duplicates():
    assert not any(verdicts([*range(1, 100, 3)] * 10))
    assert not any(verdicts([None] * 100))


def test_a_duplicate_that_has_gone_is_not_named_again():
    assert not any(verdicts([*in_turn(500, 1), *range(520, 560)])[-40:])


def test_it_knows_when_the_middleware_gives_no_numbers():
    detector = DuplicateDetector()
    assert not detector.heard(1, 0.0) and not detector.is_blind
    assert not detector.heard(None, 0.0) and detector.is_blind
