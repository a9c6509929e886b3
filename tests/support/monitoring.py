"""Open MPI's own count of the point-to-point messages that a program sends."""
from pathlib import Path


def monitoring_env(prefix):
    return {"OMPI_MCA_pml_monitoring_enable": 2,
            "OMPI_MCA_pml_monitoring_enable_output": 3,
            "OMPI_MCA_pml_monitoring_filename": prefix}


def monitored_messages(prefix):
    """{(from, to): (count, bytes)}. Open MPI leaves out persistent sends."""
    prefix = Path(prefix)
    pairs = {}
    for path in prefix.parent.glob(f"{prefix.name}.*.prof"):
        for words in map(str.split, path.read_text().splitlines()):
            if words[:1] == ["E"]:
                pairs[int(words[1]), int(words[2])] = (int(words[5]), int(words[3]))
    assert pairs, "Open MPI's monitoring counted nothing"
    return pairs


def reported_messages(report):
    return {(pair["from"], pair["to"]): (pair["count"], pair["bytes"])
            for pair in report["messages"]}
