"""What the browser tests share: texts, and the steps that a user takes."""

JAPANESE = "吾輩は猫である。名前はまだ無い。どこで生れたかとんと見当がつかぬ。"
PHONE, LAPTOP = {"width": 390, "height": 800}, {"width": 1280, "height": 800}


def texts(page, selector):
    return page.locator(f"{selector}:visible").all_text_contents()


def settle(page):
    page.wait_for_selector('#view[aria-busy="false"]', state="attached")


def choose_view(page, name):
    page.get_by_role("radio", name=name).check()
    settle(page)


def fill(page, label, value):
    page.get_by_label(label, exact=True).fill(value)
    settle(page)


def type_text(page, text):
    fill(page, "Your text", text)


def current_step(page):
    return int(page.get_by_role("slider").input_value())


def is_in_sight(locator):
    """Whether a click on the middle of the element would reach it, without any scrolling."""
    return locator.evaluate(
        """element => {
            const { x, y, width, height } = element.getBoundingClientRect();
            return element.contains(document.elementFromPoint(x + width / 2, y + height / 2));
        }"""
    )


def sticking_out(page, selector):
    """The text of each element that reaches past the side of the window or of a box around it."""
    return page.locator(selector).evaluate_all(
        """elements => elements.filter((element) => {
            const { left, right } = element.getBoundingClientRect();
            for (let box = element.parentElement; box; box = box.parentElement) {
                const outer = box.getBoundingClientRect();
                const scrolls = getComputedStyle(box).overflowX !== "visible";
                const clips = scrolls || box.matches(".stepper, html");
                if (clips && (left < outer.left - 1 || right > outer.right + 1)) return true;
            }
        }).map((element) => element.textContent)"""
    )
