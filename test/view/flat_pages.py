NO_SCENES = "Object.defineProperty(HTMLIFrameElement.prototype, 'srcdoc', {set() {}})"


def on_a_phone(browser, path, **options):
    """A report without its 3D scenes, which are slow to draw in software."""
    page = browser.new_page(viewport={"width": 390, "height": 700}, **options)
    page.add_init_script(NO_SCENES)
    page.goto(path.as_uri())
    return page
