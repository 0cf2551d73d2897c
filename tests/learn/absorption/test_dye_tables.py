import hashlib
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from jobflow_chromo import InputError, download_absorption_data, read_computed, read_measured
from jobflow_chromo.learn import public_data


def test_wavelengths_and_energies_give_the_same_peaks():
    Path("nm.csv").write_text("smiles,solvent,absorption_nm\nC=CC=C,DMSO,247.97\n")
    Path("ev.csv").write_text("Dyes\n\nChromophore;Solvent;Energy (eV)\nC(=C)C=C;CS(=O)C;5,0\n")
    (first,), (second,) = read_measured("nm.csv"), read_measured("ev.csv")
    assert first[:2] == second[:2] == ("C=CC=C", "CS(C)=O")
    assert first.energy_ev == pytest.approx(second.energy_ev, abs=1e-3)


def test_bad_rows_are_reported_and_left_out(caplog):
    rows = ["C=C,water,0", "C=C,water,2.5", "C=C,water,about 300", "C=,water,300", "C=C,,300"]
    Path("t.csv").write_text(
        "\n".join(["smiles,solvent,lambda_max", *rows, 'C,O,"412,436"', "C=O,O,", "C=N,O,300"])
    )
    assert [peak.dye for peak in read_measured("t.csv")] == ["C=N"]
    for part in ("6 left out", "row 2: 0 nm is impossible", "'about 300'", "row 6: it has no solv"):
        assert part in caplog.text


def test_measured_values_never_pass_for_computed_ones():
    header = 'SMI,"lambda1 (sTDA, nm)","lambda_max (Exp,  nm)"'
    Path("both.csv").write_text(f"{header}\nC=C,NaN,400\nC=O,310,400")
    assert [round(peak.energy_ev, 2) for peak in read_computed("both.csv")] == [4.0]
    Path("measured.csv").write_text("smiles,solvent,Absorption max (nm)\nC=C,O,400")
    with pytest.raises(InputError, match="needs one column named computed_nm or computed_ev"):
        read_computed("measured.csv")


def test_a_download_is_joined_and_must_match_its_checksum(tmp_path, monkeypatch):
    served = {"lambda_max_abs/a": b"1\n", "lambda_max_abs/b": b"2\n", "tddft_peak/a": b"3\n"}
    served["jcole/a"] = b"4\n"
    for name, content in served.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_bytes(content)
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        source = f"http://127.0.0.1:{server.server_port}/"
        lines = [f"{name} {hashlib.sha256(data).hexdigest()}" for name, data in served.items()]
        Path("public_data.txt").write_text("\n".join(lines))
        monkeypatch.setattr(public_data, "files", lambda _: tmp_path)
        Path("jcole/a").write_bytes(b"altered")
        with pytest.raises(OSError, match="does not match"):
            download_absorption_data("data", source)
        Path("jcole/a").write_bytes(served["jcole/a"])
        paths = download_absorption_data("data", source)
        server.shutdown()
    assert [path.read_text().split() for path in paths] == [["1", "2"], ["3"], ["4"]]
