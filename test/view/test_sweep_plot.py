from cartpole_mpc.view.sweep_plot import sweep_page

ODD = "<b>x</b> </script> & 'y'"
RUNS = [("8", "a", 1.0), ("8", "a", 2.0), ("8", "a", 6.0), ("8", "a", None)]
RUNS += [("8", ODD, 3.0), ("4", "a", None), (ODD, ODD, 5.0)]
ROWS = [
    {ODD: x, "key": k, "third": 1, "settled": t is not None, "settle_time": t, "effort": 7}
    for x, k, t in RUNS
]


def shown(browser, tmp_path, keys, axis):
    """The page, which must work offline, and the values of each trace."""
    (tmp_path / "sweep.html").write_text(sweep_page(keys, ROWS, {"effort": ODD}), "utf-8")
    page = browser.new_page()
    trouble = []
    page.on("pageerror", trouble.append)
    page.on("request", lambda request: request.url[:4] == "http" and trouble.append(request.url))
    page.goto((tmp_path / "sweep.html").as_uri())
    page.locator(".x2title").wait_for()
    assert page.locator(".x2tick").all_text_contents() == ["8", "4", ODD]
    assert page.locator(".x2title").text_content() == ODD
    assert page.locator(".annotation-text").all_text_contents()[-1] == ODD
    assert not trouble
    return page, page.evaluate(f"document.querySelector('.js-plotly-plot').data.map(t => t.{axis})")


def test_a_sweeps_page_shows_shares_medians_and_text_as_text(browser, tmp_path):
    page, lines = shown(browser, tmp_path, [ODD, "key", "third"], "y")
    assert lines == [[75, 0], [100, 100], [2, None], [3, 5], [7, 7], [7, 7]]
    names = ["key = a, third = 1", f"key = {ODD}, third = 1"]
    assert page.locator(".legendtext").all_text_contents() == names


def test_two_keys_give_maps_with_gaps_where_nothing_ran_or_settled(browser, tmp_path):
    page, maps = shown(browser, tmp_path, [ODD, "key"], "z")
    assert maps[:2] == [[[75, 0, None], [100, None, 100]], [[2, None, None], [3, None, 5]]]
    assert page.locator(".ytick").all_text_contents() == ["a", ODD]
    assert page.locator(".hm image").count() == 3
