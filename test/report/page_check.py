"""Opens the pages of `weir report` in a browser and checks them. usage: page_check.py WEIR FOLDER

FOLDER has the traces solver.RANK.weir, of test/stacks/solver.c.
"""

import csv
import json
import os
import random
import subprocess
import sys
from pathlib import Path

from browser import Browser

WEIR, FOLDER = sys.argv[1], Path(sys.argv[2])
MIB = 1 << 20
UNITS = {"B": 1, "KiB": 1 << 10, "MiB": MIB, "GiB": 1 << 30}
MOMENTS = {
    "failure": "At the failure",
    "peak_live": "At the live peak",
    "peak_held": "At the held peak",
    "end": "At the end",
}
HOSTILE = [
    "</script><script>window.ran = 1</script>",
    '<img src="x" onerror="window.ran = 1">',
    "<!--<script>",
    '"quotes" \\u0041 &amp; `ticks` ${x} @DATA@',
    "\u2028\u202eright to left",
]


def write_trace(name, rows):
    path = FOLDER / name
    with path.open("w", newline="", encoding="utf-8", errors="surrogateescape") as file:
        columns = ["Action", "Pointer", "Size", "Label", "Kind", "Device", "Arena", "Owner"]
        csv.writer(file).writerows([columns, *rows])
    return path


def make_report(name, trace, *flags):
    page = FOLDER / f"{name}.html"
    printed = subprocess.run([WEIR, "report", trace, "--json", "-o", page, *flags], check=True, stdout=subprocess.PIPE)
    return page, json.loads(printed.stdout)


def solver_rows():
    """A made-up solver with labels, on two devices, with an arena for its halos."""
    chance = random.Random(1)
    rows, live = [], []
    for address in range(1, 3000):
        label, most, arena = chance.choice(
            [
                ("setup/mesh", 64 * MIB, ("device", 0, "")),
                ("solve/Krylov basis", 24 * MIB, ("device", 0, "")),
                (f"solve/smoother/level {address % 9}", 4 * MIB, ("device", 0, "")),
                ("solve/scalars", 2000, ("device", 0, "")),
                ("solve/coarse grid", 8 * MIB, ("device", 1, "")),
                ("exchange", MIB, ("pinned", 0, "halo")),
                ("", 90000, ("host", -1, "")),
            ]
        )
        rows.append(["allocate", hex(address), chance.randint(1, most), label, *arena])
        live.append(address)
        while len(live) > 60 + address % 700 // 3:
            rows.append(["free", hex(live.pop(chance.randrange(len(live))))])
    return rows


def crowd_rows():
    """More blocks and segments than a map shows one by one."""
    sizes = [2 * MIB if index % 20 == 0 else 300 + index * 37 % 90000 for index in range(30000)]
    rows = [["allocate", hex(index + 1), size] for index, size in enumerate(sizes)]
    return rows + [["free", hex(index + 1)] for index in range(1, 15000, 3)]


def texts(browser, selector):
    return browser.evaluate(f"[...document.querySelectorAll({json.dumps(selector)})].map((node) => node.textContent)")


def press(browser, selector, words):
    place = next(index for index, text in enumerate(texts(browser, selector)) if words in text)
    browser.evaluate(f"document.querySelectorAll({json.dumps(selector)})[{place}].click()")


def assert_shows(text, value):
    """The text is the value, to within its last digit."""
    digits, _, unit = text.replace(",", "").partition(" ")
    scale = UNITS[unit or "B"]
    assert abs(float(digits) * scale - value) <= 0.501 * scale / 10 ** len(digits.partition(".")[2]), (text, value)


def check_figures(browser, within, figures, expected_count):
    nodes = f"[...document.querySelectorAll('{within} [data-figure]')]"
    shown = browser.evaluate(f"{nodes}.map((node) => [node.dataset.figure, node.textContent])")
    assert len(shown) == expected_count, shown
    for key, text in shown:
        assert_shows(text, figures[key])


def check_timeline(browser, arena):
    held, live, chart = (browser.box(f".timeline {part}") for part in (".held", ".range", "svg"))
    if arena["peak_held_bytes"] == 0:
        return
    assert held["width"] > 0.7 * chart["width"] > 200, (held, chart)
    assert held["height"] > 150, held
    assert abs(live["height"] - held["height"] * arena["peak_live_bytes"] / arena["peak_held_bytes"]) < 1, (held, live)


def check_moment(browser, moment):
    check_figures(browser, ".moments", moment, 5 if moment["held_bytes"] else 1)
    if moment["live_blocks"] == 0:
        return
    column = 2 if any(row["label"] for row in moment["labels"]) else 1
    for text, block in zip(texts(browser, f".blocks td:nth-child({column})"), moment["largest_blocks"], strict=True):
        assert_shows(text, block["live_bytes"])
    outside, blue = browser.evaluate("""(() => {
        const frame = document.querySelector(".map svg").getBoundingClientRect();
        const boxes = (query) => [...document.querySelectorAll(query)].map((node) => node.getBoundingClientRect());
        const strays = boxes(".map path").filter((box) => box.right > frame.right + 1 || box.bottom > frame.bottom);
        return [strays.length, boxes(".map .live").reduce((sum, box) => sum + box.width, 0) / frame.width];
    })()""")
    assert outside == 0
    assert blue > 0.5 * moment["live_bytes"] / moment["held_bytes"], blue


def check_arena(browser, report, arena):
    check_figures(browser, ".tiles", arena, 5)
    assert texts(browser, ".advice li") == [item["text"].replace("`", "") for item in arena["advice"]]
    assert texts(browser, ".failure h2 + p") == ([arena["failure"]["text"]] if arena["failure"] else [])
    check_timeline(browser, arena)
    if report["milliseconds"] > 0:
        press(browser, "button", "By time")
        check_timeline(browser, arena)
    if arena["allocations"] > 0:
        bars = browser.evaluate("[...document.querySelectorAll('.histogram .live')].map((bar) => bar.getBBox().height)")
        assert len(bars) == 2 * len(arena["histogram"])
        assert max(bars) > 100
    for name, moment in arena["moments"].items():
        press(browser, ".moments button", MOMENTS[name])
        check_moment(browser, moment)


def problems(browser):
    """Script errors, breaches of the page's policy, and requests for anything but the page."""
    wrong = ("Runtime.exceptionThrown", "Log.entryAdded", "Page.javascriptDialogOpening")
    requests = [event for event in browser.events if event["method"] == "Network.requestWillBeSent"]
    return [event for event in browser.events if event["method"] in wrong] + requests[1:]


def check_page(browser, page, report):
    browser.open(page)
    assert texts(browser, "h1") == [report["trace_name"]]
    answers = [f"Need: {report['need_text']}", f"Fit: {report['fit_text']}"]
    assert texts(browser, ".fit p") == (answers if report["need_bytes"] else [])
    for index, arena in enumerate(report["arenas"]):
        browser.evaluate(f"document.querySelectorAll('nav button')[{index}].click()")
        check_arena(browser, report, arena)
    browser.resize(360)
    assert browser.evaluate("document.documentElement.scrollWidth") <= 360
    if report["arenas"]:
        assert browser.evaluate("document.querySelector('.timeline svg').viewBox.baseVal.width") < 360
    assert problems(browser) == [], problems(browser)
    print(f"{page.name}: {page.stat().st_size:,} bytes, and it shows the figures of --json")


def tip_at(browser, selector):
    box = browser.box(selector)
    browser.point_at(box["left"] + min(box["width"] / 2, 300), box["top"] + min(box["height"] / 2, 8))
    return browser.evaluate("document.querySelector('#tip:not([hidden])')?.innerText ?? ''")


def check_pointing(browser, page):
    browser.open(page)
    assert "held up to" in tip_at(browser, ".timeline rect")
    assert "allocation" in tip_at(browser, ".histogram .target")
    assert "in segment 1," in tip_at(browser, ".map .live")
    assert tip_at(browser, ".labels tbody tr") == ""
    assert 0 < len(texts(browser, ".map .dimmed")) < len(texts(browser, ".map .live"))


def check_schemes(browser, page):
    def lightness(scheme):
        browser.open(page, scheme=scheme)
        style = "getComputedStyle(document.body)"
        return browser.evaluate(f"[{style}.color, {style}.backgroundColor].map((rgb) => +rgb.match(/\\d+/g)[1])")

    ink, ground = lightness("light")
    assert ground - ink > 150
    ink, ground = lightness("dark")
    assert ink - ground > 150


def check_hostile_text(browser):
    labels = [*HOSTILE, "bad \udcff\udcc3 bytes", "long" * 1000]
    rows = [["allocate", hex(index + 1), (20 - index) * MIB, label] for index, label in enumerate(labels)]
    rows.append(["allocate failure", "0x0", 1 << 40, HOSTILE[1]])
    rows.append(["allocate", "0xff", 1, "", "device", 0, "<img src=x onerror=window.ran=1>"])
    trace = write_trace(os.fsdecode(b"<img src=x onerror='window.ran=1'>\"\xff<!--.csv"), rows)
    page, report = make_report("hostile", trace)
    check_page(browser, page, report)

    browser.open(page)
    expected = [*HOSTILE, "bad ?? bytes", "long" * 20 + "\u2026" + "long" * 20]
    assert texts(browser, ".blocks bdi") == texts(browser, ".labels bdi") == expected
    assert texts(browser, ".failure bdi") == [HOSTILE[1]]
    assert texts(browser, "h1") == ["<img src=x onerror='window.ran=1'>\"?<!--.csv"]
    assert HOSTILE[0] in tip_at(browser, ".map .live")
    assert browser.evaluate("[window.ran, document.images.length, document.scripts.length]") == [None, 0, 2]
    assert problems(browser) == []

    # Were the escaping ever lost, the policy would still stop the script, and `problems` would see it.
    unescaped = FOLDER / "unescaped.html"
    unescaped.write_bytes(page.read_bytes().replace(b"</header>", b"</header><script>window.ran = 1</script>"))
    browser.open(unescaped)
    assert browser.evaluate("window.ran") is None
    assert "Content Security Policy" in str(problems(browser))


def bars(browser):
    """Each frame of the flame graph: its function, its size and its share of the width."""
    shown = browser.evaluate("""[...document.querySelectorAll(".flame .frame")].map((bar) =>
        [bar.ariaLabel, bar.getBoundingClientRect().width / bar.parentElement.getBoundingClientRect().width])""")
    return [(name.split(" (")[0], name.rpartition(", ")[2], share) for name, share in shown]


def assert_bar(browser, function, size, whole):
    ((text, share),) = [(text, share) for name, text, share in bars(browser) if name == function]
    assert_shows(text, size)
    assert abs(share - size / whole) < 0.002, (function, share)


def check_owners(browser):
    old, *others = sorted(FOLDER.glob("solver.*.weir"))
    page, report = make_report("ranks", old, *others, "--against", old, "--fit", "off")
    check_page(browser, page, report)
    browser.open(page)
    peak = report["gpu_peak_live_bytes"]
    assert texts(browser, ".rank") == ["rank 059.8 MiB", "rank 187.8 MiB"]
    assert texts(browser, ".devices td")[1] == "147.5 MiB"
    for table, function in {"only": "exchange", "grew": "exchange", "largest": "add_rows", "growing": "step"}.items():
        assert texts(browser, f".{table} td")[0].startswith(f"{function} (solver.c:"), table
    assert texts(browser, ".grew td")[1] == "+28.0 MiB"
    assert texts(browser, ".busiest td")[1] == "120"
    assert_bar(browser, "add_rows", 40 * MIB, peak)
    assert_bar(browser, "exchange", 30 * MIB, peak)
    assert "45.6% of live" in tip_at(browser, ".flame .row:nth-child(2) .frame")

    press(browser, ".owners .choice button", "At the end")
    assert_bar(browser, "exchange", 30 * MIB, 80 * MIB)
    chart = browser.box(".timeline rect")
    browser.click_at(chart["left"] + 1, chart["top"] + 50)
    assert texts(browser, ".owners > p")[0].startswith("After call 1 ")
    assert_bar(browser, "add_rows", 40 * MIB, 40 * MIB)
    browser.evaluate(
        "{ const bar = document.querySelector('[type=range]'); bar.value = 1; bar.dispatchEvent(new Event('input')) }"
    )
    assert_bar(browser, "exchange", 30 * MIB, 70 * MIB)
    press(browser, ".frame", "exchange")
    assert_bar(browser, "exchange", 30 * MIB, 30 * MIB)
    assert "add_rows" not in str(bars(browser))
    browser.evaluate("document.querySelector('[type=search]').focus()")
    browser.call("Input.insertText", text="MALLOC")
    assert [text.split()[0] for text in texts(browser, ".found")] == ["device_malloc"]
    assert problems(browser) == []

    rows = [
        ["allocate", hex(index + 1), (20 - index) * MIB, "", "", "", "", name] for index, name in enumerate(HOSTILE)
    ]
    trace = write_trace("functions.csv", rows)
    browser.open(make_report("functions", trace, "--against", old, "--fit", "off")[0])
    assert texts(browser, ".frame bdi")[1:] == texts(browser, ".largest bdi") == texts(browser, ".grew bdi") == HOSTILE
    assert browser.evaluate("[window.ran, document.images.length, document.scripts.length]") == [None, 0, 2]
    assert problems(browser) == []


def main():
    traces = sorted(Path("bench/traces").glob("*.csv"))
    assert traces
    reports = {trace.stem: make_report(trace.stem, trace) for trace in traces}
    reports["split"] = make_report("split", "bench/traces/hypre-amg-pcg.csv", "--capacity", "1200MiB")
    reports["no_room"] = make_report("no_room", "bench/traces/hypre-smg.csv", "--conf", "device.limit=1")
    reports["paged"] = make_report("paged", "bench/traces/hypre-amg-pcg.csv", "--conf", "device.growth=vmm")
    for name, rows in {"solver": solver_rows(), "crowd": crowd_rows(), "empty": []}.items():
        reports[name] = make_report(name, write_trace(f"{name}.csv", rows), "--fit", "4")
    assert reports["split"][1]["arenas"][0]["failure"]["cause"] == "split"
    assert len(reports["solver"][1]["arenas"]) == 4

    with Browser() as browser:
        for page, report in reports.values():
            check_page(browser, page, report)
        assert "no allocation" in texts(browser, "main")[0]
        check_pointing(browser, reports["solver"][0])
        check_schemes(browser, reports["solver"][0])
        browser.open(reports["paged"][0])
        assert "Pages" in texts(browser, "h3")
        assert "in run 1," in tip_at(browser, ".map .live")
        check_hostile_text(browser)
        check_owners(browser)
        browser.open(reports["torch-transformer"][0], width=1100)
        browser.photograph(FOLDER / "report.png", down_to=".map + p")


main()
