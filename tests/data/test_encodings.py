"""`--encoding` and `encoding=` hold for every text file that is given."""

import json

import numpy as np
import pytest

import bayesbio as bb
from bayesbio.cli import main
from bayesbio.errors import InputError

TABLE = "città;y\r\nLiège;1,5\r\nKöln;2,5\r\n"


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "mac-roman", "utf-8-sig"])
def test_a_table_is_the_same_in_any_encoding(saved, loaded, encoding):
    source = bb.data.EncodedFile(saved(TABLE.encode(encoding)), encoding)
    inputs = loaded(source, "città:group y").inputs
    assert inputs.labels["città"] == ("Köln", "Liège")
    np.testing.assert_array_equal(inputs.values["y"], [1.5, 2.5])


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_the_refusal_names_the_option(saved, encoding):
    for read, text in ((bb.data.read, TABLE), (bb.read_bugs, "model { é ~ dnorm(0, 1) }")):
        with pytest.raises(InputError, match="--encoding"):
            read(saved(text.encode(encoding)))


@pytest.mark.parametrize("encoding", ["ansi?", "rot13", "hex"])
def test_an_unknown_encoding_is_refused(saved, encoding):
    with pytest.raises(InputError, match="Unknown encoding"):
        bb.data.read(saved(TABLE), encoding=encoding)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_model_data_inits_and_new_data(saved, capsys, encoding):
    files = {
        "model": "model { é ~ dbeta(1, 1); r ~ dbin(é, n) }",
        "--data": "list(r = 3, n = 10) # Liège",
        "--inits": "list(é = 0.5)",
        "--predict": "list(n = 20) # Köln",
    }
    arguments = [part for name, text in files.items() for part in (name, str(saved(text.encode(encoding), name[-4:])))]
    assert main(["run", *arguments[1:], "--encoding", encoding, "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["fits"][0]["summary"]["é"]["mean"] == pytest.approx(4 / 12)

    fit = bb.fit(arguments[1], data=arguments[3], encoding=encoding, progress=False)
    assert fit.update(arguments[3], encoding=encoding, progress=False).table["é"]["mean"] == pytest.approx(7 / 22)


def test_chains(saved):
    index = saved("mu 1 4\n".encode("utf-16"), "CODAindex.txt")
    saved("1 1\n2 2.5\n3 3\n4 5.5\n".encode("utf-16"), "CODAchain1.txt")
    assert bb.read_chains(index, encoding="utf-16").table["mu"]["mean"] == 3
    assert bb.read_chains(saved("é\n1\n2.5\n3\n5.5\n".encode("cp1252")), encoding="cp1252").table["é"]["mean"] == 3
