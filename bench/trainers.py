"""Engines, as in engines.py, whose run is one step of AdamW. It gives the loss before the step."""

import os
from typing import Any

import numpy as np

from engines import Job, Open, Run
from workloads import LEARNING_RATE, OUTPUT, TARGET, WORKLOADS


def plait(job: Job) -> Open:
    import plait

    workload = WORKLOADS[job.name]

    def open_model() -> Run:
        model, of = plait.load(job.path), OUTPUT
        if workload.slope_by:
            model, of = model.grad(of=OUTPUT, wrt=workload.slope_by), f"{workload.slope_by}_grad"
        trainer = plait.Trainer(
            model,
            job.inputs,
            loss=workload.loss,
            target=TARGET,
            of=of,
            wrt=workload.wrt,
            lr=LEARNING_RATE,
            threads=job.threads,
        )
        return lambda: [np.array([trainer.step(job.inputs).loss])]

    return open_model


def torch(job: Job) -> Open:
    os.environ["TRANSFORMERS_VERBOSITY"] = "error"
    import torch
    from torch.nn import functional

    import training_networks

    torch.set_num_threads(job.threads)
    workload = WORKLOADS[job.name]
    build = training_networks.builder(workload)
    inputs = {name: torch.from_numpy(array) for name, array in job.inputs.items()}
    target = inputs.pop(TARGET)
    torch.optim.AdamW([torch.zeros(1)]).step()  # The first optimiser imports much more.

    def loss_of(module: Any) -> Any:
        if workload.slope_by:
            variable = inputs[workload.slope_by].requires_grad_()
            (output,) = torch.autograd.grad(module(*inputs.values()), variable, create_graph=True)
        else:
            output = module(*inputs.values())
        if workload.loss == "mse":
            return functional.mse_loss(output, target)
        return functional.cross_entropy(output.flatten(0, -2), target.flatten())

    def open_model() -> Run:
        module = build()
        weights = [weight for weight in module.parameters() if weight.requires_grad]
        optimizer = torch.optim.AdamW(weights, LEARNING_RATE)

        def step() -> list[Any]:
            loss = loss_of(module)
            loss.backward(inputs=weights)
            optimizer.step()
            optimizer.zero_grad()
            return [np.array([loss.item()])]

        return step

    return open_model
