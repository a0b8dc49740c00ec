//! Finds the devices, and tells what each is.

use std::sync::{Arc, Mutex, OnceLock};

use cal_sys::*;

use super::device::{Device, Gpu};
use super::library::{Library, call, text};
use crate::Result;
use crate::codegen::il;
use crate::error::unavailable;
use crate::ir::Target;
use crate::sync::lock;
use crate::{Backend, DeviceInfo, DeviceKind, Maker, Platform, Version};

/// Every CAL device, of which there is at least one, or why there is none.
pub(crate) fn adapters() -> Result<Vec<Arc<dyn crate::Adapter>>> {
    static ADAPTERS: OnceLock<Result<Vec<Arc<dyn crate::Adapter>>>> = OnceLock::new();
    let enumerate = || {
        let library = Library::get()?;
        let mut count = 0;
        let absent = |why: String| {
            unavailable(
                "CAL",
                format!("{} was loaded, but {why}", library.runtime.origin()),
            )
        };
        // SAFETY: the count is live.
        unsafe { call!(library.runtime.calDeviceGetCount(&mut count)) }
            .map_err(|error| absent(error.to_string()))?;
        let adapter = |ordinal| match Properties::of(library, ordinal) {
            Ok(properties) => Ok(Arc::new(Adapter {
                library,
                ordinal,
                properties,
                opened: Mutex::default(),
            }) as _),
            Err(error) => Err(absent(error.to_string())),
        };
        if count == 0 {
            Err(absent("it has no device".into()))
        } else {
            (0..count).map(adapter).collect()
        }
    };
    ADAPTERS.get_or_init(enumerate).clone()
}

#[derive(Clone, Debug)]
pub(super) struct Properties {
    pub info: DeviceInfo,
    pub attributes: CALdeviceattribs,
    pub limits: CALdeviceinfo,
    pub compiler_version: String,
    /// The chip, such as `Cypress`. A compiled shader is for one.
    pub chip: String,
}

impl Properties {
    fn of(library: &Library, ordinal: u32) -> Result<Self> {
        let mut attributes = CALdeviceattribs {
            struct_size: size_of::<CALdeviceattribs>() as u32,
            ..Default::default()
        };
        let mut limits = CALdeviceinfo::default();
        let compiler = lock(&library.compiler);
        let [
            [mut major, mut minor, mut build],
            [mut first, mut second, mut third],
        ] = [[0; 3]; 2];
        // SAFETY: every pointer is to a live value, the struct has its size, and the name is a C
        // string.
        let software = unsafe {
            call!(
                library
                    .runtime
                    .calDeviceGetAttribs(&mut attributes, ordinal)
            )?;
            call!(library.runtime.calDeviceGetInfo(&mut limits, ordinal))?;
            call!(
                library
                    .runtime
                    .calGetVersion(&mut major, &mut minor, &mut build)
            )?;
            call!(compiler.calclGetVersion(&mut first, &mut second, &mut third))?;
            library
                .extensions
                .calSoftwareDeviceName()
                .ok()
                .and_then(|name| text(name))
        };
        let chip = match attributes
            .target
            .name()
            .and_then(|name| name.strip_prefix("CAL_TARGET_"))
        {
            Some(name) => format!("{}{}", &name[..1], name[1..].to_lowercase()),
            None => format!("CAL target {}", attributes.target.0),
        };
        let version = format!("CAL {major}.{minor}.{build}");
        let memory = u64::from(attributes.localRAM) << 20;
        let vendor = if software.is_some() { "gpu-hl" } else { "AMD" };
        let info = DeviceInfo {
            backend: Backend::Cal,
            platform: Platform {
                backend: Backend::Cal,
                name: "CAL".into(),
                vendor: vendor.into(),
                version: version.clone(),
                extensions: Vec::new(),
            },
            selector: format!("{}:{ordinal}", Backend::Cal),
            kind: if software.is_some() {
                DeviceKind::Simulator
            } else {
                DeviceKind::Gpu
            },
            name: software.unwrap_or_else(|| chip.clone()),
            board_name: None,
            vendor: vendor.into(),
            maker: Maker::recognise(None, vendor),
            version,
            version_number: Version::new(major, minor),
            driver_version: format!("{major}.{minor}.{build}"),
            extensions: Vec::new(),
            compute_capability: None,
            pci: None,
            compute_units: attributes.numberOfSIMD,
            core_clock_mhz: Some(attributes.engineClock).filter(|&clock| clock > 0),
            memory_clock_mhz: Some(attributes.memoryClock).filter(|&clock| clock > 0),
            memory_bus_bits: None,
            total_memory: memory,
            // Shaders count bytes in 32 bits, with a sign.
            max_allocation: memory.min(1 << 30),
            exact_floats: false,
        };
        Ok(Self {
            info,
            attributes,
            limits,
            compiler_version: format!("CAL compiler {first}.{second}.{third}"),
            chip,
        })
    }

    /// Why it cannot run kernels, if it cannot.
    fn obstacle(&self, library: &Library) -> Option<String> {
        let CALdeviceattribs {
            target,
            numberOfUAVs: uavs,
            wavefrontSize: lanes,
            ..
        } = self.attributes;
        if !(CALtarget::CAL_TARGET_CYPRESS.0..=CALtarget::CAL_TARGET_BARTS.0 + 2)
            .contains(&target.0)
        {
            Some("it is not of the Radeon HD 5000 or 6000 series".into())
        } else if (uavs as usize) < il::UAVS {
            Some(format!(
                "its driver gives a shader {uavs} UAVs, and {} are needed",
                il::UAVS
            ))
        } else if !Target::is_subgroup_width(lanes) {
            Some(format!("its wavefronts have {lanes} lanes"))
        } else if !library.extensions.has("calResCreate1D") {
            Some("its driver cannot pin memory".into())
        } else {
            None
        }
    }
}

#[derive(Debug)]
struct Adapter {
    library: &'static Library,
    ordinal: u32,
    properties: Properties,
    /// A process can open a device only once, so it is never closed.
    opened: Mutex<Option<CALdevice>>,
}

impl crate::Adapter for Adapter {
    fn info(&self) -> &DeviceInfo {
        &self.properties.info
    }

    fn is_named_by(&self, context: crate::Handle) -> bool {
        lock(&self.opened).map(crate::Handle::CalDevice) == Some(context)
    }

    fn open(&self) -> Result<Box<dyn crate::Device>> {
        let library = self.library;
        let info = self.info();
        let mut opened = lock(&self.opened);
        if let Some(why) = self.properties.obstacle(library) {
            return Err(unavailable(
                format!("{} ({})", info.selector, info.name),
                why,
            ));
        }
        let mut handle = opened.unwrap_or(0);
        if opened.is_none() {
            // SAFETY: the handle is live.
            unsafe { call!(library.runtime.calDeviceOpen(&mut handle, self.ordinal)) }?;
            *opened = Some(handle);
        }
        Ok(Box::new(Device(Arc::new(Gpu::new(
            library,
            handle,
            self.properties.clone(),
        )))))
    }
}
