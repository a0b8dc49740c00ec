//! A device that is asked for is the one that opens.

use anyhow::{Context as _, Result, ensure};
use gpu_hl::{Backend, Device, DeviceInfo, DeviceKind, Error, HostOptions};

use crate::groups::ir::kit::refused;
use crate::harness::{Context, Selector, child};

fn all() -> Vec<DeviceInfo> {
    Backend::ALL
        .iter()
        .flat_map(|backend| backend.devices().unwrap_or_default())
        .collect()
}

pub(super) fn each_selector_opens_its_device(_: &Context) -> Result<()> {
    let all = all();
    ensure!(
        all.iter().any(|info| info.backend == Backend::Host),
        "the host is not listed"
    );
    for info in &all {
        let device = Device::open(&info.selector)?;
        ensure!(device.info() == info, "`{}` opens {device}", info.selector);
        ensure!(
            Device::open(&format!(" {} ", info.selector.to_uppercase()))? == device,
            "it opened twice"
        );

        let named = Device::open(&format!("{}:{}", info.backend, info.name))?;
        ensure!(
            named.info().backend == info.backend && named.info().name.contains(&info.name),
            "{named}"
        );
        if info.kind != DeviceKind::Simulator {
            let best = Device::open(&info.backend.to_string())?;
            ensure!(
                best.info().backend == info.backend && best.info().kind != DeviceKind::Simulator,
                "{best}"
            );
        }
    }
    Ok(())
}

pub(super) fn wrong_selectors_are_refused(_: &Context) -> Result<()> {
    for selector in ["", "gpu", "0", ":", "cuda0", "open cl", "hôst", "host\0"] {
        let error = refused(Device::open(selector), &["cuda", "opencl", "host"])?;
        ensure!(
            matches!(error, Error::InvalidArgument(_)),
            "{selector:?}: {error:?}"
        );
    }
    for backend in Backend::ALL {
        // What is there is listed, or else the reason why nothing is.
        let words = backend
            .devices()
            .map_or_else(|error| error.to_string(), |devices| devices[0].name.clone());
        for which in ["99", "99999999999999999999999", "no such device"] {
            let error = refused(Device::open(&format!("{backend}:{which}")), &[&words])?;
            ensure!(
                matches!(error, Error::Unavailable { .. }),
                "{backend}:{which}: {error:?}"
            );
        }
    }
    [0, 3, 128].into_iter().try_for_each(|width| {
        refused(
            Device::host(HostOptions::default().subgroup_width(width)),
            &["width", &width.to_string()],
        )
        .map(drop)
    })
}

/// Prints the best device, then why each back end is absent.
pub(super) fn print_best(_: &Selector) -> Result<()> {
    match Device::best() {
        Ok(device) => println!("best: {}.", device.info().selector),
        Err(error) => println!("no best: {error}"),
    }
    for backend in Backend::ALL {
        if let Err(error) = Device::open(&backend.to_string()) {
            println!("no {backend}: {}", error.to_string().replace('\n', " "));
        }
    }
    Ok(())
}

pub(super) fn the_best_device(context: &Context) -> Result<()> {
    let with = |value: &str, start: &str| {
        let output = child(context, "devices::print_best")
            .env("GPU_HL_DEVICE", value)
            .run()?;
        let line = output.lines().find(|line| line.starts_with(start));
        line.map(str::to_owned)
            .with_context(|| format!("with `{value}`, no line starts with `{start}`"))
    };
    let usable = all()
        .into_iter()
        .filter(|info| info.kind != DeviceKind::Simulator);
    let best = usable.min_by_key(|info| {
        let is_cpu = info.kind == DeviceKind::Cpu;
        (
            info.kind != DeviceKind::Gpu,
            is_cpu,
            info.backend != Backend::Host || !info.version.contains("native code"),
            info.backend == Backend::Host,
            is_cpu && !info.exact_floats,
        )
    });
    with(
        "",
        &format!("best: {}.", best.context("there is no device")?.selector),
    )?;
    for info in all() {
        with(&info.selector, &format!("best: {}.", info.selector))?;
    }
    for wrong in ["gpu", "host:7"] {
        let line = with(wrong, "no best:")?;
        ensure!(
            line.contains("GPU_HL_DEVICE") && line.contains(wrong),
            "{line}"
        );
    }
    Ok(())
}
