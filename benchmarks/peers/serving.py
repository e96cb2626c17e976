"""One model served the usual way: a FastAPI route around implicit's ALS."""

import threading
import time

import numpy as np
import uvicorn
from fastapi import FastAPI
from implicit.cpu.als import AlternatingLeastSquares
from pydantic import BaseModel
from scipy.sparse import csr_matrix
from threadpoolctl import threadpool_limits

fitted = {}


class Entry(BaseModel):
    item: str
    score: float


class Reply(BaseModel):
    user: str
    items: list[Entry]


def fit(users, items, factors):
    chosen = csr_matrix((np.ones(len(users), np.float32), (users, items)))
    with threadpool_limits(1, "blas"):
        model = AlternatingLeastSquares(factors, iterations=3, random_state=0)
        model.fit(chosen, show_progress=False)
    fitted.update(model=model, chosen=chosen)


def recommend_all():
    """The seconds for every user's ten best, at the better of implicit's settings for BLAS."""
    model, chosen = fitted["model"], fitted["chosen"]
    model.num_threads, times = 0, []
    for threads in (1, None):
        with threadpool_limits(threads, "blas"):
            started = time.perf_counter()
            model.recommend(np.arange(chosen.shape[0]), chosen, N=10)
            times.append(time.perf_counter() - started)
    return min(times)


def serve(port, user_ids, item_ids):
    """`/async/{user}` is the baseline, and `/def/{user}` the route that most would write. It ends with us."""
    model, chosen, app = fitted["model"], fitted["chosen"], FastAPI()
    rows, names = {str(user): row for row, user in enumerate(user_ids)}, list(map(str, item_ids))
    # For one user at a time, a single thread is the quickest.
    model.num_threads = 1
    threadpool_limits(1, "blas")

    def answer(user, n):
        items, scores = model.recommend(rows[user], chosen[rows[user]], N=n)
        pairs = zip(items.tolist(), scores.tolist(), strict=True)
        return {"user": user, "items": [{"item": names[item], "score": score} for item, score in pairs]}

    @app.get("/async/{user}", response_model=Reply)
    async def on_the_loop(user: str, n: int = 10):
        return answer(user, n)

    @app.get("/def/{user}", response_model=Reply)
    def in_a_thread(user: str, n: int = 10):
        return answer(user, n)

    server = uvicorn.Server(uvicorn.Config(app, port=port, log_level="warning", access_log=False))
    threading.Thread(target=server.run, daemon=True).start()
    while not server.started:
        time.sleep(0.05)
