"""The files that the corpora named `worked` under `stores/` were imported from, by these relative paths."""

THEMES = {
    "Garden": "rose tulip soil seed spade bloom weed hedge lawn compost",
    "Sea": "wave ship tide sail reef harbour anchor gull mast storm",
}


def _page(number):
    label = list(THEMES)[number % 2]
    words = THEMES[label].split()
    return (
        f"s{number}.example,{label},"
        + " ".join(words[(number * k + k * k // 3) % 10] for k in range(12))
        + f" own{number}"
    )


FILES = {
    "pages.csv": "url,label,text\n" + "".join(_page(number) + "\n" for number in range(40)),
    "notes.csv": "text,label\n" + "".join(f"note number {n},\n" for n in range(4)),
    "edges.csv": "source,target\ns1.example,s2.example\n",
    "site/a.html": "<p>about the site",
    "site/more/b.txt": "more of it",
}


def write(folder):
    for name, content in FILES.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content)
