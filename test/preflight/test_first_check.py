"""After a start the checks go on at every tick, for a while."""


def seconds_until_checked(wired):
    wired.until(lambda: wired.problems)
    return wired.until_it_finds().now()


def test_a_hurried_first_check_passes_in_half_the_time(wire):
    usual, hurried = wire(), wire()
    hurried.every_tick(hurried._vehicle.hurry_first_check)
    assert seconds_until_checked(hurried) < seconds_until_checked(usual) / 2
    assert hurried.state.fence_digest == usual.state.fence_digest != ""


def test_a_check_that_keeps_failing_is_soon_back_to_its_usual_rate(wire):
    wired, hurried = wire(factory_parameters=True), []
    wired.every_tick(lambda now_s: hurried.append(wired._vehicle.hurry_first_check(now_s)))
    wired.run(6)
    assert wired.problems
    assert (any(hurried), any(hurried[-20:])) == (True, False)
