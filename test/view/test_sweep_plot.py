from cartpole_mpc.view.sweep_plot import sweep_page

ODD = "<b>x</b> </script> & 'y'"


def test_a_sweeps_page_is_offline_and_shows_shares_medians_and_text_as_text(browser, tmp_path):
    runs = [("8", "a", 1.0), ("8", "a", 2.0), ("8", "a", 6.0), ("8", "a", None)]
    runs += [("8", ODD, 3.0), ("4", "a", None), (ODD, ODD, 5.0)]
    rows = [{ODD: x, "key": k, "settled": t is not None, "settle_time": t} for x, k, t in runs]
    (tmp_path / "sweep.html").write_text(sweep_page([ODD, "key"], rows), "utf-8")
    page = browser.new_page()
    trouble = []
    page.on("pageerror", trouble.append)
    page.on("request", lambda request: request.url[:4] == "http" and trouble.append(request.url))
    page.goto((tmp_path / "sweep.html").as_uri())
    page.locator(".x2title").wait_for()
    plotted = page.evaluate("document.querySelector('.js-plotly-plot').data.map((line) => line.y)")
    assert plotted == [[75, 0], [2, None], [100, 100], [3, 5]]
    assert page.locator(".x2tick").all_text_contents() == ["8", "4", ODD]
    assert page.locator(".legendtext").all_text_contents() == ["key = a", f"key = {ODD}"]
    assert page.locator(".x2title").text_content() == ODD
    assert not trouble
