//! Programs that would break a safety rule do not compile, each for its own reason.

mod compiler;

/// Statements, or items before them, and a part of the compiler's complaint.
const REFUSED: &[(&str, &str)] = &[
    (
        "let shared = &buffer; stream.fill(&mut *shared, 1)?;",
        "E0596",
    ),
    ("stream.fill(&mut buffer.view(), 1)?;", "E0277"),
    ("stream.fill(&mut buffer.read_only(), 1)?;", "E0277"),
    (
        "stream.copy(&buffer.slice(..4)?, &mut buffer.slice_mut(2..6)?)?;",
        "E0502",
    ),
    (
        "stream.copy(&buffer.window([8], [0..4])?, &mut buffer.window_mut([8], [2..6])?)?;",
        "E0502",
    ),
    ("snippet.run_into(&stream, &buffer, &mut buffer)?;", "E0502"),
    (
        "let view = buffer.view(); drop(buffer); stream.download(&view)?;",
        "E0505",
    ),
    (
        "let view = buffer.view(); std::thread::spawn(move || view.len());",
        "E0597",
    ),
    (
        "let view = pinned.read()?; stream.copy(&buffer, &mut pinned)?; drop(view);",
        "E0502",
    ),
    (
        "let view = pinned.write()?; stream.copy(&pinned, &mut buffer)?; drop(view);",
        "E0502",
    ),
    (
        "let local = 1; stream.call(|| assert!(local == 1))?;",
        "E0373",
    ),
    (
        "let mut kept = None; device.record(|stream| Ok(kept = Some(stream)))?;",
        "E0521",
    ),
    ("stream.copy(&[1.0f32; 8], &mut buffer)?;", "E0271"),
    ("stream.zeros::<bool>(1)?;", "E0277"),
    (
        "#[derive(Clone, Copy, Element)] #[repr(C)] struct S(u8, u32);",
        "`S` has padding",
    ),
    (
        "#[derive(Clone, Copy, Element)] #[repr(C, align(16))] struct S(u32);",
        "`S` has padding",
    ),
    (
        "#[derive(Clone, Copy, Element)] #[repr(C)] struct S(char);",
        "a buffer cannot hold a `char`",
    ),
    (
        "#[derive(Clone, Copy, Element)] struct S(u32, u32);",
        "needs `#[repr(C)]`",
    ),
    (
        "#[derive(Clone, Copy, Element)] #[repr(C)] struct S<T>(T, u8);",
        "cannot be generic",
    ),
    (
        "#[derive(Clone, Copy, Element)] #[repr(C)] enum S { A }",
        "only a struct",
    ),
    (
        "struct S; impl AsView for S { type Item = u8; fn view(&self) -> gpu_hl::View<'_, u8> { loop {} } }",
        "Sealed",
    ),
    ("module.kernel::<(&mut [u32],)>(\"k\")?;", "E0133"),
    (
        "unsafe { module.kernel::<(&mut [u32],)>(\"k\") }?.launch(&stream, config, (&buffer,))?;",
        "E0277",
    ),
    (
        "unsafe { module.kernel::<(&[u32],)>(\"k\") }?.launch(&stream, config, (7u64,))?;",
        "E0277",
    ),
];

/// The same calls, used rightly.
const ACCEPTED: &str = "
    #[derive(Clone, Copy, Element)] #[repr(C)] struct S(u32, u32);
    stream.copy(&buffer, &mut pinned)?;
    snippet.run_into(&stream, &pinned, &mut buffer)?;
    unsafe { module.kernel::<(&mut [u32],)>(\"k\") }?.launch(&stream, config, (&mut buffer,))?;";

/// The compiler's errors.
fn errors(statements: &str) -> String {
    let program = format!(
        "use gpu_hl::prelude::*;
         pub fn run(device: Device, module: gpu_hl::native::Module, config: LaunchConfig) -> gpu_hl::Result<()> {{
             let (stream, snippet) = (device.stream()?, Snippet::unary(\"c[idx] = 0;\")?);
             let (mut buffer, mut pinned) = (stream.zeros::<u32>(8)?, device.pinned::<u32>(8)?);
             {statements}
             Ok(())
         }}"
    );
    compiler::complaints(&program, &["--cap-lints=allow", "--error-format=short"])
}

#[test]
fn what_would_be_unsound_does_not_compile() {
    assert_eq!(errors(ACCEPTED), "");
    for (statements, complaint) in REFUSED {
        let errors = errors(statements);
        assert!(
            errors.contains(complaint),
            "`{statements}` should fail with {complaint}, and gave:\n{errors}"
        );
    }
}
