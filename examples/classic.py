"""The classic experiment: blend user neighbours with matrix factorisation, through the HTTP API.

It starts a server of its own in a temporary folder. Both files hold user, item and rating, separated by tabs.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from common import DATASETS, panels, plain_errors, print_table
from server import call, finish, own_server

MODELS = {
    "cf": {"kind": "user_knn", "similarity": "cosine", "neighbors": 37, "shrinkage": 0},
    "mf": {"kind": "mf", "factors": 200, "learning_rate": 0.001, "regularization": 0.02, "epochs": 250},
}
CLASSIC_WEIGHTS = {"mf": 0.88, "cf": 0.12}
PAIRS_PER_REQUEST = 10_000


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--train", type=Path, default=DATASETS / "ml-100k/classic.base")
    parser.add_argument("--test", type=Path, default=DATASETS / "ml-100k/classic.test")
    parser.add_argument("--output", type=Path, default=Path(__file__).parent / "output/classic")
    arguments = parser.parse_args()
    for path in (arguments.train, arguments.test):
        if not path.is_file():
            parser.error(f"{path} is missing. Set MEDLEY_DATASETS; docs/benchmarks.md says how.")
    test = pd.read_csv(arguments.test, sep="\t", header=None, dtype={0: str, 1: str}, keep_default_na=False)

    with own_server() as medley:
        call(medley, "PATCH", "/config", json={"models": MODELS, "retrain": {"enabled": False}})
        finish(medley, call(medley, "POST", "/import/ratings", content=arguments.train.read_bytes()))
        finish(medley, call(medley, "POST", "/train"))
        cf, mf, learned = (predict(medley, test, model) for model in ("cf", "mf", None))
        learned_share = call(medley, "GET", "/hybrid/weights")["rating"].get("mf", 0)
        call(medley, "PUT", "/hybrid/weights", json={"rating": CLASSIC_WEIGHTS})
        pinned = predict(medley, test)

    def rmse(predicted):
        return float(np.sqrt(np.mean((predicted - test[2].to_numpy()) ** 2)))

    points = [
        ("cf", 0.0, rmse(cf)),
        ("mf", 1.0, rmse(mf)),
        ("pinned", CLASSIC_WEIGHTS["mf"], rmse(pinned)),
        ("learned", float(learned_share), rmse(learned)),
    ]
    print_table(f"{len(test):,} test ratings", ["blend", "weight of mf", "RMSE"], points)
    # The hybrid is the weighted sum of its members' predictions, so two sets of them give the whole curve.
    shares = np.linspace(0, 1, 101)
    draw(shares, [rmse(share * mf + (1 - share) * cf) for share in shares], points, arguments.output)


def predict(medley, test, model=None):
    pairs = [{"user": user, "item": item} for user, item in zip(test[0], test[1], strict=True)]
    ratings = []
    for start in range(0, len(pairs), PAIRS_PER_REQUEST):
        body = {"pairs": pairs[start : start + PAIRS_PER_REQUEST], "model": model}
        ratings += [each["rating"] for each in call(medley, "POST", "/predict", json=body)["predictions"]]
    return np.array(ratings)


def draw(shares, errors, points, folder):
    figure, (panel,) = panels(1, 1, (7, 4.5))
    panel.plot(shares, errors, color="0.4")
    for (name, share, error), marker in zip(points, "osD^", strict=True):
        panel.plot(share, error, marker, label=f"{name} ({share:.2f}): {error:.4f}")
    panel.set(title="Blending cf and mf", xlabel="weight of mf", ylabel="RMSE on the test ratings")
    panel.legend()
    folder.mkdir(parents=True, exist_ok=True)
    figure.savefig(folder / "weights.png", dpi=120)
    print(f"The curve is {folder / 'weights.png'}.")


if __name__ == "__main__":
    with plain_errors():
        main()
