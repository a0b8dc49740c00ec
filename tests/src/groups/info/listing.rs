//! Platforms, and finding a card by where it is.

use anyhow::{Result, ensure};
use gpu_hl::{Backend, Device, DeviceInfo, Error};

use crate::harness::{Context, refused, skip};

fn devices(backend: Backend) -> Vec<DeviceInfo> {
    backend.devices().unwrap_or_default()
}

pub(super) fn platforms_hold_every_device_once(_: &Context) -> Result<()> {
    for &backend in Backend::ALL {
        ensure!(
            backend.platforms().is_ok() == backend.devices().is_ok(),
            "{backend}"
        );
        let mut listed = Vec::new();
        for platform in backend.platforms().unwrap_or_default() {
            let own = platform.devices()?;
            ensure!(
                !platform.name.is_empty()
                    && !platform.version.is_empty()
                    && platform.backend == backend
            );
            ensure!(
                !own.is_empty() && own.iter().all(|info| info.platform == platform),
                "{platform:?}"
            );
            listed.extend(own);
        }
        let all = devices(backend);
        ensure!(
            listed.len() == all.len() && all.iter().all(|info| listed.contains(info)),
            "{listed:#?}"
        );
    }
    Ok(())
}

pub(super) fn a_pci_address_selects_its_device(_: &Context) -> Result<()> {
    let cards = Backend::ALL.iter().flat_map(|&backend| devices(backend));
    let cards: Vec<_> = cards
        .filter_map(|info| Some((info.backend, info.pci?)))
        .collect();
    if cards.is_empty() {
        return Err(skip("no device has a PCI address"));
    }
    for (backend, pci) in cards {
        for selector in [
            format!("{backend}:{pci}"),
            format!("{backend}:0000{pci}").to_uppercase(),
        ] {
            let device = Device::open(&selector)?;
            ensure!(
                (device.info().backend, device.info().pci) == (backend, Some(pci)),
                "`{selector}` opens {device}"
            );
        }
    }
    Ok(())
}

pub(super) fn an_empty_pci_slot_is_refused(_: &Context) -> Result<()> {
    for backend in Backend::ALL
        .iter()
        .filter(|backend| backend.devices().is_ok())
    {
        let error = refused(
            Device::open(&format!("{backend}:fffe:fe:1f.7")),
            &["fffe:fe:1f.7", "there is only"],
        )?;
        ensure!(matches!(error, Error::Unavailable { .. }), "{error:?}");
    }
    Ok(())
}

pub(super) fn cuda_and_opencl_agree_on_a_card(_: &Context) -> Result<()> {
    let cuda = devices(Backend::Cuda);
    let twins: Vec<_> = devices(Backend::OpenCl)
        .into_iter()
        .filter(|info| info.compute_capability.is_some())
        .collect();
    if cuda.is_empty() || twins.is_empty() {
        return Err(skip("no card has both CUDA and OpenCL"));
    }
    let facts = |info: &DeviceInfo| {
        (
            info.pci,
            info.maker,
            info.kind,
            info.compute_capability,
            info.compute_units,
        )
    };
    ensure!(
        twins
            .iter()
            .all(|twin| cuda.iter().any(|info| facts(info) == facts(twin))),
        "{cuda:#?}\n{twins:#?}"
    );
    Ok(())
}
