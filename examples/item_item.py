"""Compare plain item neighbours with their extensions: trust, PageRank, HITS, content and learned weights."""

import sys

from common import command_line, panels, plain_errors, print_table, run, save

PUBLIC = {
    "filmtrust": {"train": {"path": "filmtrust/ratings.txt"}, "trust": {"path": "filmtrust/trust.txt"}},
    "epinions": {"train": {"path": "epinions/ratings.txt.gz"}, "trust": {"path": "epinions/trust.txt.gz"}},
    "citeulike-a": {
        "train": {"path": "citeulike-a/libraries.csv"},
        "links": {"path": "citeulike-a/links.csv"},
        "items": {"path": "citeulike-a/items.csv"},
    },
}
# Each variant's parameters, and the files of which it needs one.
VARIANTS = {
    "plain": ({}, {"train"}),
    "trust": ({"user_weight": "trust"}, {"trust", "users"}),
    "pagerank": ({"item_weight": "pagerank"}, {"links"}),
    "hits": ({"item_weight": "hits"}, {"links"}),
    "content": ({"similarity": "content"}, {"items"}),
    "learned": ({"similarity": "learned"}, {"train"}),
}
# Each task's metrics; the first is drawn.
METRICS = {"rating": ["rmse", "mae"], "ranking": ["ndcg", "recall", "coverage"]}
TITLES = {"rating": "RMSE (lower is better)", "ranking": "nDCG@10 (higher is better)"}
RANKED_USERS = 3000


def main():
    arguments, sources = command_line(
        __doc__, PUBLIC, "item-item", files=("trust", "users", "links", "items")
    )
    models = {
        name: {"kind": "item_knn"} | given
        for name, (given, needs) in VARIANTS.items()
        if needs & sources.keys()
    }
    study = {"models": models, "split": "random", "ranked_users": RANKED_USERS}
    report = run(study | sources, arguments.output)
    tasks = [task for task in METRICS if getattr(report, task)]
    if not tasks:
        sys.exit(f"{arguments.data} has too few rows to hold any out.")

    figure, axes = panels(1, len(tasks), (6.5 * len(tasks), 4))
    for panel, task in zip(axes, tasks, strict=True):
        names = [*models, "hybrid", "bias" if task == "rating" else "popular"]
        figures = {name: getattr(report, task)[name].model_dump() for name in names}
        rows = [(name, *(figures[name][metric] for metric in METRICS[task])) for name in names]
        print_table(task.capitalize(), ["model", *METRICS[task]], rows)
        draw(
            panel,
            {name: value for name, value, *_ in rows},
            getattr(report.intervals, task),
            METRICS[task][0],
        )
        panel.set_title(TITLES[task])
    save(figure, f"Item neighbours on {arguments.data}, with 95% intervals", arguments.output)


def draw(panel, values, intervals, metric):
    for name, value in values.items():
        panel.plot(value, name, "o", color="C0")
        panel.annotate(f"{value:.4f}", (value, name), (0, 6), textcoords="offset points", ha="center")
        if name in intervals:
            panel.plot(intervals[name][metric], [name, name], color="C0")
    panel.axvline(values["plain"], color="0.7", linestyle=":")
    panel.margins(0.1)
    panel.invert_yaxis()


if __name__ == "__main__":
    with plain_errors():
        main()
