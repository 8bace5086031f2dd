"""What a user does in a browser."""

MARKUP = """<img src=x onerror="document.title='broken'"><b>&amp; "Co"</b></script>"""


def click(page, name, role="button"):
    page.get_by_role(role, name=name, exact=True).first.click()


def go_to(page, section):
    page.get_by_role("navigation").get_by_role("link", name=section, exact=True).click()


def download(page, name):
    with page.expect_download() as waiting:
        page.get_by_role("link", name=name).first.click()
    return waiting.value.path()


def as_upload(text):
    return {"name": "file.csv", "mimeType": "text/csv", "buffer": text.encode()}


def answer(page, *, yes):
    """Answer the next question, and put it into a list."""
    asked = []

    def reply(question):
        asked.append(question.message)
        question.accept() if yes else question.dismiss()

    page.once("dialog", reply)
    return asked
