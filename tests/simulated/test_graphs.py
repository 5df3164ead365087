"""A graph's launch stands for the kernels that were captured in it."""

from simulation import cause_ids, explanation

FAULTS = {"SIMULATED_FAULTING_KERNEL": "wild"}


def replay(simulate, names, then):
    program = f"""
        use_gpu(0)
        stream = begin_capture()
        for name in {names}:
            launch(name, stream)
        graph = made_by(driver.cuGraphInstantiateWithFlags, end_capture(stream), 0)
        {then}
        sync()
    """
    return simulate.script(program, **FAULTS)


def test_a_graph_is_listed_with_its_kernels(simulate):
    outcome = replay(simulate, ["_ZN5model5scaleEPf", "wild"], "driver.cuGraphLaunch(graph, stream)")

    assert cause_ids(outcome) == ["earlier-fault"]
    assert "  model::scale\n  wild\n" in explanation(outcome)
    assert "replayed at" in explanation(outcome)


def test_kernels_that_were_captured_and_never_run_are_no_suspects(simulate):
    outcome = replay(simulate, ["captured_only"], "launch('wild')")

    assert "wild" in explanation(outcome)
    assert "captured_only" not in explanation(outcome)


def test_a_graph_that_was_waited_for_is_no_suspect(simulate):
    then = "driver.cuGraphLaunch(graph, stream); driver.cuStreamSynchronize(stream); launch('wild')"

    assert "graph" not in explanation(replay(simulate, ["finished"], then))


def test_a_large_graph_is_cut_short_with_no_false_count(simulate):
    names = [f"layer_{number}" for number in range(199)] + ["wild"]
    outcome = replay(simulate, names, "driver.cuGraphLaunch(graph, stream)")
    facts = outcome.of_type("failure")[0]["facts"]["kernels"]

    assert facts["more_candidates"]
    assert f"at least {len(facts['candidates']) - explanation(outcome).count(', at ')} more" in explanation(outcome)
