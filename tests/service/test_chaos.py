from tests.service import chaos


def test_no_work_is_lost_or_doubled_whatever_fails(database, tmp_path):
    figures = chaos.run(tmp_path, database, count=48 if database else 24, rounds=1, seed=1)
    assert figures["repeated requests"] > 0
