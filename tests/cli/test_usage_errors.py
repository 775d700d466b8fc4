def test_a_url_in_the_wrong_place_shows_no_password(incql_command):
    url = "postgresql://ann:s3cret@127.0.0.1/shop"
    done = incql_command("check", "s.incql", "t", url, "--format", "json")
    assert done.code == 2
    assert "postgresql://ann:***@" in done.err
    assert "s3cret" not in done.out + done.err
