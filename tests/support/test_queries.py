from tests.support.queries import enough_of, oddities, shape_of


def test_a_query_has_one_shape_for_any_number_of_rows():
    assert shape_of("SELECT a WHERE b IN (%s, %s, %s) LIMIT 21") == shape_of("SELECT a WHERE b IN (%s) LIMIT 1")
    assert shape_of("INSERT INTO a VALUES (%s, %s), (%s, %s)") == shape_of("INSERT INTO a VALUES (%s, %s)")
    assert shape_of("SELECT a WHERE b = %s") != shape_of("SELECT a WHERE c = %s")


def test_values_that_only_postgresql_refuses_count_apart():
    assert list(oddities(["plain", 7, None])) == []
    assert len({*oddities(["a\0", '{"a": NaN}', "x" * 100, "x" * 400, 2**31, 2**63])}) == 6


def test_the_chosen_tests_make_every_query():
    queries = {"dear": ["a", "b"], "first": ["a"], "second": ["b"], "rare": ["a", "c"], "same": ["a"]}
    assert enough_of(queries, dict.fromkeys(queries, 1) | {"dear": 100}) == {"rare", "second"}
