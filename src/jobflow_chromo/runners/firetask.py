"""A submitted campaign's jobs as Fireworks.

Each turn is a workflow of its own, because FireWorks rewrites a whole workflow, under a lock,
whenever one of its Fireworks starts or ends, and reruns all that follows a Firework that is rerun.
"""

import io
import json
import time
import traceback
from contextlib import redirect_stderr
from dataclasses import dataclass
from functools import cache
from typing import Any, ClassVar

from fireworks import FiretaskBase, Firework, FWAction, LaunchPad, Workflow, explicit_serialize
from jobflow import SETTINGS, Flow, Job, JobStore, Response
from jobflow.managers.fireworks import flow_to_workflow

from jobflow_chromo.engines.periodic import every
from jobflow_chromo.engines.settings import Settings
from jobflow_chromo.flows.campaign import CampaignMaker
from jobflow_chromo.jobs.blobs import Blob
from jobflow_chromo.jobs.configs import ACQUISITION, campaign_job
from jobflow_chromo.jobs.interruption import interrupt, is_leaving
from jobflow_chromo.jobs.ledger import Ledger
from jobflow_chromo.jobs.stint import is_of_the_machine
from jobflow_chromo.runners.mongo import store_beside
from jobflow_chromo.runners.shipping import pack, unpack
from jobflow_chromo.schemas.campaign import FORMAT_VERSION
from jobflow_chromo.schemas.errors import InputError, require_known_format

_SPEC = {"_add_launchpad_and_fw_id": True, "_add_fworker": True}
_LONGEST_REST_S = 300


@dataclass
class Submission:
    """A campaign on a LaunchPad; `beside` if its store is in the LaunchPad's own database."""

    launchpad: LaunchPad
    ledger: Ledger
    beside: bool

    @property
    def maker(self) -> Blob:
        """The packed `CampaignMaker`. Each acquisition reads it anew, and so sees an extension."""
        return Blob(self.ledger.store, f"{self.ledger.prefix}maker")

    def start(self, token: str) -> None:
        """Add the acquisition that closes a turn without jobs."""
        self._add(Workflow([self._acquisition(token)]))

    def add_turn(self, flow: Any) -> None:
        """Add what an acquisition returned: some work and, last, the next acquisition."""
        self._add(self.workflow(flow, flow.jobs[-1].function_args[0]))

    def workflow(self, flow: Flow, token: str) -> Workflow:
        """Convert jobs as jobflow does, but into text, which FireWorks passes on unparsed."""
        workflow = flow_to_workflow(flow)
        for firework in workflow:
            job = firework.tasks[0]["job"]
            is_acquisition = isinstance(job.maker, CampaignMaker)
            self._fill(firework, token, None if is_acquisition else pack(job, self.ledger.store))
        return workflow

    def _acquisition(self, token: str) -> Firework:
        firework = Firework([], campaign_job(ACQUISITION).manager_config, "acquire")
        self._fill(firework, token, None)
        return firework

    def _fill(self, firework: Firework, token: str, job: str | None) -> None:
        firework.tasks = [CampaignTask(job=job, beside=self.beside, format_version=FORMAT_VERSION)]
        firework.spec |= _SPEC | {"campaign": self.ledger.campaign_id, "turn": token}

    def _add(self, workflow: Workflow) -> None:
        workflow.name = self.ledger.campaign_id
        # The workflow goes in first and children before parents, so that all can run that is there.
        workflow.id_fw = dict(reversed(workflow.id_fw.items()))
        with redirect_stderr(io.StringIO()):  # A progress bar.
            self.launchpad.bulk_add_wfs([workflow])


@explicit_serialize
class CampaignTask(FiretaskBase):
    """Runs a packed job, or with none the acquisition, as long as its turn is on."""

    required_params: ClassVar = ["job", "beside", "format_version"]
    faults: ClassVar[int] = 0

    def run_task(self, fw_spec: dict[str, Any]) -> FWAction:
        """Run the job or, if this worker is about to end, hand it on."""
        try:
            action = self._hand_on(fw_spec) if is_leaving() else self._run(fw_spec)
        except Exception as error:
            if not is_of_the_machine(error):
                raise
            # Rest, or a worker with a full disk would fizzle all jobs before others could take any.
            CampaignTask.faults += 1
            time.sleep(min(2 ** (CampaignTask.faults - 3), _LONGEST_REST_S))
            if "stint" not in fw_spec:
                raise
            traceback.print_exc()  # The steps after a fizzled one would go on without it.
            return self._hand_on(fw_spec)
        CampaignTask.faults = 0
        if is_leaving():
            self.fworker.category = "none: this worker is about to end"
        return action

    def _hand_on(self, spec: dict[str, Any]) -> FWAction:
        own = {key: value for key, value in spec.items() if key != "_fw_env"}
        name = self.launchpad.fireworks.find_one({"fw_id": self.fw_id}, ["name"])["name"]
        return FWAction(detours=Workflow([Firework([self], own | {"_priority": 1}, name)]))

    def _run(self, spec: dict[str, Any]) -> FWAction:
        login = json.dumps(self.launchpad.to_dict())
        store = _store_beside(login) if self["beside"] else SETTINGS.JOB_STORE
        store.connect()
        ledger, token = Ledger(store, spec["campaign"]), spec["turn"]
        try:
            require_known_format(self["format_version"], FORMAT_VERSION, "the campaign")
            if ledger.turn().token != token:
                return FWAction()
        except InputError as error:  # This worker's fault: another may have the store and release.
            raise OSError(str(error)) from None
        submission, launch = Submission(self.launchpad, ledger, self["beside"]), self._launch()
        if launch is None:  # It was put back while this worker waited for the workflow's lock.
            return FWAction()

        def is_wanted() -> bool:
            return self._launch() == launch and ledger.turn().token == token

        def heartbeat() -> None:
            if self["job"] and not is_wanted():  # An acquisition checks for itself.
                interrupt()
            self.launchpad.ping_launch(launch)

        with every(Settings().heartbeat_s, heartbeat):
            response = self._job(submission, token).run(store)
            if self["job"] is None and response.addition:
                submission.add_turn(response.addition)
                return FWAction()
        if (response.replace or response.detour or response.addition) and is_wanted():
            return _as_action(response, submission, token)
        return FWAction(stored_data=response.stored_data)

    def _job(self, submission: Submission, token: str) -> Job:
        store = submission.ledger.store
        if self["job"]:
            return unpack(self["job"], store)
        if (maker := submission.maker.read()) is None:
            raise OSError("the campaign's settings are missing from this worker's data store")
        return unpack(maker.decode(), store).acquire(token, [])

    def _launch(self) -> int | None:
        found = self.launchpad.fireworks.find_one({"fw_id": self.fw_id}, ["launches"])
        return max(found["launches"], default=None) if found else None


def _as_action(response: Response, submission: Submission, token: str) -> FWAction:
    def workflows(*flows: Any) -> list[Workflow]:
        return [submission.workflow(flow, token) for flow in flows if flow]

    detours = workflows(response.replace, response.detour)
    for firework in (one for workflow in detours for one in workflow):
        firework.spec["_priority"] = 1  # What is begun goes first.
    return FWAction(response.stored_data, detours=detours, additions=workflows(response.addition))


@cache
def _store_beside(login: str) -> JobStore:
    return store_beside(LaunchPad.from_dict(json.loads(login)))
