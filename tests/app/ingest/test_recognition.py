import pytest

from app.ingest.options import ImportOptions
from app.jobs.imports import preview

FILES = {
    "ratings": [
        "userId,movieId,rating\n1,2,4\n",
        "customer;sku;date\na;b;02/03/2024\n",
        "customer,sku,product_id\nann,A-1,7\n",
        "order,sku,quantity\n1,a,2\n1,b,1\n",
        "user,wine,stars\nann,red,4\n",
        "nick,item,rating\nann,1,4\nbob,1,3\n",
        "1\t2\t4\t881250949\n",
        "1,2\n3,4\n",
        '{"user": "a", "item": "b"}\n',
    ],
    "items": [
        "movieId,title,genres\n1,Up (2009),Comedy\n",
        "id,name,price\n1,Socks,9\n",
        "sku,stock\na,3\n",
        "item,title,rating\n1,Socks,4.5\n",
        "1::Up (2009)::Comedy\n2::Heat (1995)::Crime\n",
        "1,Wool socks\n2,Trail shoes\n",
        '{"item": "b", "title": "Socks"}\n',
    ],
    "users": ["user_id,name,age\n1,Ann,30\n"],
    "trust": ["user,friend\n1,2\n"],
    "links": ["item,target\n1,2\n"],
}


@pytest.fixture
def recognised(embedded, tmp_path):
    def read(text):
        (tmp_path / "upload").write_text(text)
        return preview(embedded, "auto", ImportOptions(), tmp_path / "upload")

    return read


def test_a_files_kind_is_told_from_its_headers_or_cells(recognised):
    expected = {text: kind for kind, texts in FILES.items() for text in texts}
    assert {text: recognised(text).kind for text in expected} == expected


def test_edges_that_could_join_users_or_items_are_asked_about(recognised):
    assert recognised("source,target\n1,2\n").option == "kind"
