//! Finding and opening a shared library.
//!
//! A search goes on past files that do not load or are refused, and its error lists every one of
//! them. A library named by the user is the only one tried: a silent fall-back would hide a typo.

use std::error::Error;
use std::ffi::c_void;
use std::fmt;
use std::mem::ManuallyDrop;
use std::path::{Path, PathBuf};

use crate::{Symbols, folders};

/// An open library.
///
/// It is never unloaded, because drivers start threads and register exit handlers that would
/// outlive their code.
#[derive(Debug)]
pub struct Library {
    handle: ManuallyDrop<libloading::Library>,
    path: PathBuf,
}

impl Library {
    /// Looks up each of `names`.
    pub fn into_symbols(self, names: &'static [&'static str]) -> Symbols {
        let origin = self.path.display().to_string();
        Symbols::new(names, &origin, move |name| {
            // SAFETY: the symbol is only taken as an address.
            let symbol = unsafe { self.handle.get::<*const c_void>(name.as_bytes()) };
            symbol.map_or(std::ptr::null(), |address| *address)
        })
    }
}

/// Where one library may be, and under which names.
#[derive(Clone, Copy, Debug)]
pub struct Search {
    /// What to call the library in an error.
    pub library: &'static str,
    /// The environment variable that names the file, or its folder, and ends the search.
    pub variable: &'static str,
    /// The file's names on this operating system, best first.
    pub names: &'static [&'static str],
    /// The folders to try after the system's own search.
    pub folders: fn() -> Vec<PathBuf>,
    /// How the names begin of files beside the library that must be opened before it.
    pub companions: &'static [&'static str],
    /// How to get the library, as a phrase that can go before ", or set VARIABLE".
    pub advice: &'static str,
}

impl Search {
    /// Returns what `accept` makes of the first library that it does not refuse.
    ///
    /// Only `location` is tried if it is given, or else only what the variable names if that is
    /// set. Either can be a file or a folder.
    ///
    /// # Errors
    /// No candidate both loaded and was accepted.
    ///
    /// # Safety
    /// Opening a library runs its code, so each candidate must be what its name says.
    pub unsafe fn run<T>(
        &self,
        location: Option<&Path>,
        mut accept: impl FnMut(Library) -> Result<T, String>,
    ) -> Result<T, LoadError> {
        let from_variable = folders::variable(self.variable).filter(|_| location.is_none());
        let mut attempts = Vec::new();
        let mut candidates = Vec::new();
        let folders = match location.or(from_variable.as_deref()) {
            Some(folder) if folder.is_dir() => vec![folder.to_owned()],
            Some(file) => {
                candidates.push(file.to_owned());
                Vec::new()
            }
            None => {
                candidates.extend(self.names.iter().map(PathBuf::from));
                (self.folders)()
            }
        };
        let mut empty_folders = Vec::new();
        for folder in folders {
            let before = candidates.len();
            let files = self.names.iter().map(|name| folder.join(name));
            candidates.extend(files.filter(|file| file.exists()));
            if candidates.len() == before {
                empty_folders.push(folder);
            }
        }
        for path in candidates {
            // SAFETY: the caller vouches for the candidates.
            match unsafe { self.open(&path) }.and_then(&mut accept) {
                Ok(accepted) => return Ok(accepted),
                Err(reason) => attempts.push(Attempt { path, reason }),
            }
        }
        attempts.extend(empty_folders.into_iter().map(|path| Attempt {
            path,
            reason: format!("no {} in this folder", self.names.join(" or ")),
        }));
        let Self {
            library,
            variable,
            advice,
            ..
        } = *self;
        let advice = match from_variable {
            Some(_) => format!("{variable} is set, so nothing else was tried: correct or unset it"),
            None => format!("{advice}, or set {variable} to the library's path"),
        };
        Err(LoadError {
            library,
            attempts,
            advice,
        })
    }

    /// # Safety
    /// As for [`Self::run`].
    unsafe fn open(&self, path: &Path) -> Result<Library, String> {
        // A bare name has an empty parent, which cannot be listed. The system's search finds that
        // library's companions as it found the library.
        if let Some(folder) = path.parent() {
            for companion in self
                .companions
                .iter()
                .flat_map(|c| folders::entries(folder, c))
            {
                // SAFETY: a companion is part of the library. One that does not load is left for
                // the library to report, which may not need it.
                std::mem::forget(unsafe { libloading::Library::new(companion.as_os_str()) });
            }
        }
        // SAFETY: the caller vouches for the file.
        match unsafe { libloading::Library::new(path.as_os_str()) } {
            Ok(handle) => Ok(Library {
                handle: ManuallyDrop::new(handle),
                path: path.to_owned(),
            }),
            Err(error) => {
                let reason = error.source().unwrap_or(&error).to_string();
                let repeated = format!("{}: ", path.display());
                Err(reason.strip_prefix(&repeated).unwrap_or(&reason).to_owned())
            }
        }
    }
}

/// One place that a search tried in vain.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Attempt {
    /// A file, a folder, or a bare name that was given to the system's loader.
    pub path: PathBuf,
    /// Why it would not do.
    pub reason: String,
}

/// A library could not be loaded. The message lists what was tried, and says what to do.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LoadError {
    library: &'static str,
    attempts: Vec<Attempt>,
    advice: String,
}

impl LoadError {
    /// What was tried: files first, then the folders that had none.
    pub fn attempts(&self) -> &[Attempt] {
        &self.attempts
    }
}

impl fmt::Display for LoadError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "could not load {}; {}. Tried:",
            self.library, self.advice
        )?;
        for Attempt { path, reason } in &self.attempts {
            write!(f, "\n  {}: {reason}", path.display())?;
        }
        Ok(())
    }
}

impl Error for LoadError {}
