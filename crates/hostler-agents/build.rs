//! Turns the built-in ACP rows into JSON. Every start of hostler reads them, and JSON is several times quicker to read.
#![allow(clippy::print_stdout, reason = "that is how a build script talks to cargo")]

use std::error::Error;
use std::path::Path;
use std::{env, fs};

const ROWS: &str = "src/acp/rows";

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed={ROWS}");
    let out = env::var_os("OUT_DIR").ok_or("cargo gave no OUT_DIR")?;
    for entry in fs::read_dir(ROWS)? {
        let entry = entry?;
        let path = entry.path();
        if path.extension().is_some_and(|it| it == "toml") {
            let row: serde_json::Value = toml::from_str(&fs::read_to_string(&path)?)
                .map_err(|error| format!("{}: {error}", path.display()))?;
            let json = Path::new(&out).join(entry.file_name()).with_extension("json");
            fs::write(json, row.to_string())?;
        }
    }
    Ok(())
}
