"""Usage: draw_trace.py TRACE FROM_MS TO_MS > PICTURE.svg
Draws a part of a trace, timed back from its end, as trace.svg shows `heddle bench array-diamonds` on a 2 GHz Xeon."""
import json
import sys
from html import escape

LEFT, WIDTH, ROW = 90, 800, 34
COLOURS = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00"]

events = json.load(open(sys.argv[1]))["traceEvents"]
last = max(event.get("ts", 0) for event in events)
begin, end = (last - 1000 * float(word) for word in sys.argv[2:4])
slices = [e for e in events if e["ph"] == "X" and e["ts"] < end and e["ts"] + e["dur"] > begin]
names = {e["tid"]: e["args"]["name"] for e in events if e["name"] == "thread_name"}
tracks = sorted({each["tid"] for each in slices}, key=names.get)
kinds = list(dict.fromkeys(each["name"] for each in slices))


def x(time):
    return round(LEFT + WIDTH * min(max((time - begin) / (end - begin), 0), 1), 1)


def y(event):
    return 30 + ROW * tracks.index(event["tid"])


bottom = 30 + ROW * len(tracks)
print(f'<svg xmlns="http://www.w3.org/2000/svg" width="{LEFT + WIDTH + 30}" height="{bottom + 30}" '
      'font-family="sans-serif" font-size="12"><rect width="100%" height="100%" fill="#fff"/>')
for tick in range(5):
    print(f'<text x="{LEFT + WIDTH * tick // 4}" y="18" text-anchor="middle">{(end - begin) * tick / 4000:g} ms</text>')
for track in tracks:
    print(f'<text x="8" y="{y({"tid": track}) + 17}">{escape(names[track])}</text>')
for index, kind in enumerate(kinds):
    print(f'<g fill="{COLOURS[index % len(COLOURS)]}"><rect x="{LEFT + 120 * index}" y="{bottom + 6}" width="12" '
          f'height="12"/><text x="{LEFT + 120 * index + 17}" y="{bottom + 16}" fill="#000">{escape(kind)}</text>')
    for each in (each for each in slices if each["name"] == kind):
        width = max(x(each["ts"] + each["dur"]) - x(each["ts"]) - 0.5, 0.5)
        print(f'<rect x="{x(each["ts"])}" y="{y(each)}" width="{width:.1f}" height="26"/>', end="")
    print("</g>")
print("</svg>")
