import pytest
from atomate2.common.powerups import add_metadata_to_flow, update_custodian_handlers
from fireworks import Workflow
from jobflow import Flow
from jobflow.managers.fireworks import flow_to_workflow
from molecules import DIIMINE_IRON, WATER, run
from pymatgen.core import Molecule
from spring_engine import Spring

from jobflow_chromo import CampaignMaker, ComplexSpace, TargetWindow, builtin_ligands
from jobflow_chromo.engines.handlers import LadderHandler
from jobflow_chromo.engines.xtb import XTB
from jobflow_chromo.flows.charge_transfer import RedoxMaker, ReorganizationMaker
from jobflow_chromo.flows.chromophore import ChromophoreMaker
from jobflow_chromo.flows.powerups import update_level
from jobflow_chromo.flows.singlet_triplet import SingletTripletMaker
from jobflow_chromo.flows.spin_splitting import SpinSplittingMaker
from jobflow_chromo.jobs.base import CalculationMaker
from jobflow_chromo.jobs.ground_state import (
    DeltaSCFMaker,
    EnergyMaker,
    OptimizeMaker,
    RNDMaker,
    XTBGeometryMaker,
)
from jobflow_chromo.jobs.tddft import TDDFTMaker
from jobflow_chromo.schemas.errors import InputError


def steps(flow):
    return {
        job.name.split()[0]: (job.maker.program.name, job.maker.level_of_theory)
        for job, _ in flow.iterflow()
        if isinstance(job.maker, CalculationMaker)
    }


def test_every_step_changes_but_xtb_geometries_and_r_nd_stays_where_it_can_run():
    flow = ChromophoreMaker().make(DIIMINE_IRON)
    before = steps(flow)
    changed = update_level(flow, engine="psi4", functionals=["pbe", "m06"], basis="def2-svp")
    assert steps(changed) == {
        "xtb-geometry": ("xtb", "gfn2-xtb"),
        "optimization": ("psi4", "b3lyp/def2-svp"),
        "delta-scf": ("psi4", "pbe,m06/def2-svp"),
        "energy": ("psi4", "pbe,m06/def2-svp"),
        "r-nd": ("pyscf", "b3lyp/def2-svp"),
    }
    assert changed.jobs[-1].maker.level_of_theory == "pbe,m06/def2-svp//b3lyp/def2-svp"
    assert steps(flow) == before


def test_from_xtb_to_dft_the_geometries_stay_and_the_level_says_so():
    changed = update_level(ChromophoreMaker(level="xtb").make(DIIMINE_IRON), engine="pyscf")
    assert steps(changed)["delta-scf"] == steps(changed)["energy"] == ("pyscf", "b3lyp/lacvp*")
    assert changed.jobs[-1].maker.level_of_theory == "b3lyp/lacvp*//gfn2-xtb"


def test_a_changed_flow_runs_and_reports_its_new_level():
    flow = SpinSplittingMaker(functionals=["pbe", "b3lyp"]).make(WATER, WATER)
    document = run(update_level(flow, engine="xtb"))
    assert (document.level, list(document.splitting_kcal_mol)) == ("gfn2-xtb", ["gfn2-xtb"])
    assert document.low_spin


def test_nested_makers_change():
    maker = ChromophoreMaker(tddft_maker=TDDFTMaker())
    changed = update_level(maker, functional="pbe0")
    assert changed.level_of_theory == "pbe0/lacvp*"
    assert changed.tddft_maker.level_of_theory == "tda-pbe0/lacvp*"


def test_a_campaigns_evaluator_changes():
    space = ComplexSpace(builtin_ligands()[:4])
    campaign = CampaignMaker(space, ChromophoreMaker(), TargetWindow(gap_ev=(1.5, 3.5))).make()
    ((first, _),) = update_level(campaign, functional="pbe").iterflow()
    assert first.maker.evaluator.level_of_theory == "pbe/lacvp*"


def test_what_the_new_level_cannot_do_is_refused():
    relax = OptimizeMaker(engine="xtb").make(Molecule("HI", [[0, 0, 0], [0, 0, 1.61]]))
    flow = Flow([relax, RNDMaker().make(relax.output)])
    with pytest.raises(InputError, match="use the engine pyscf"):
        update_level(flow, engine="psi4")
    with pytest.raises(InputError, match="for I"):
        update_level(flow, basis="cc-pvdz")
    with pytest.raises(InputError, match="use the engine pyscf"):
        flow.update_maker_kwargs({"engine": "psi4"}, class_filter=RNDMaker)


def test_atomate2s_powerups():
    def struggling():
        kwargs = {"attempt": {"max_scf_cycles": 2}}
        energy = EnergyMaker(engine="xtb", run_calculation_kwargs=kwargs).make(WATER)
        return Flow([energy], energy.output)

    flow = add_metadata_to_flow(struggling(), {"project": "dyes"}, CalculationMaker)
    flow = update_custodian_handlers(flow, (LadderHandler("scf_not_converged"),), CalculationMaker)
    document = run(flow)
    assert (document.project, document.failure, len(document.remedies)) == ("dyes", None, 1)
    bare = run(update_custodian_handlers(struggling(), (), EnergyMaker))
    assert (bare.failure.kind, bare.remedies) == ("scf_not_converged", [])


@pytest.mark.parametrize(
    "maker",
    [
        EnergyMaker(functionals=("pbe", "b3lyp"), solvent="water", orbital_files=["molden"]),
        OptimizeMaker(engine=XTB(coarse=True), accuracy="tight"),
        XTBGeometryMaker(),
        DeltaSCFMaker(engine="psi4", functionals=["consensus"], anion_multiplicity=4),
        RNDMaker(engine="psi4", psi4_substitute="pyscf"),
        TDDFTMaker(states=5, tamm_dancoff=False),
        SingletTripletMaker(basis="def2-svp"),
        SpinSplittingMaker(optimize_maker=XTBGeometryMaker(), high_spin_multiplicity=5),
        ReorganizationMaker(engine=Spring(stiffness=0.3), electron=True),
        RedoxMaker(reference_electrode="SCE"),
        ChromophoreMaker(geometry="xtb", tddft_maker=TDDFTMaker(states=4)),
    ],
    ids=lambda maker: type(maker).__name__,
)
def test_every_maker_survives_fireworks(maker):
    made = maker.make(Molecule("NN", [[0, 0, 0], [0, 0, 1.1]]))
    flow = made if isinstance(made, Flow) else Flow([made])
    workflow = Workflow.from_format(flow_to_workflow(flow).to_format("json"), "json")
    restored = {fw.tasks[0]["job"].uuid: fw.tasks[0]["job"] for fw in workflow.fws}
    assert restored[flow.jobs[-1].uuid].maker == maker
    for job, _ in flow.iterflow():
        again = restored[job.uuid]
        assert (again.maker, again.config) == (job.maker, job.config)
        assert list(again.function_args) == list(job.function_args)
