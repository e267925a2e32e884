//! Looks into a failed property test.
//!
//! `oracle FILE` prints the faults that the interpreter finds. `oracle MIX SEEDS VARIANTS FOLDER`
//! writes the designs of seeds such as `0..50`, each with so many variants.

use std::error::Error;
use std::{env, fs};

use gdt_oracle::generate::{MIXES, Sample};
use gdt_oracle::interpreter::Search;

fn main() -> Result<(), Box<dyn Error>> {
    match &env::args().skip(1).collect::<Vec<_>>()[..] {
        [file] => {
            let search = Search {
                most_situations: 100_000,
                ..Search::default()
            };
            let sample = Sample::new(file.clone(), fs::read_to_string(file)?, search)?;
            print!("{}", sample.verdict());
        }
        [name, seeds, variants, folder] => {
            let mix = MIXES
                .iter()
                .find(|mix| mix.name == name)
                .ok_or("no such mix")?;
            let (first, end) = seeds.split_once("..").ok_or("seeds are written as 0..50")?;
            fs::create_dir_all(folder)?;
            for seed in first.parse()?..end.parse()? {
                let mut original = mix.original(seed);
                fs::write(
                    format!("{folder}/{name}_{seed}.gdt"),
                    original.sample.to_string(),
                )?;
                for variant in 1..=variants.parse()? {
                    fs::write(
                        format!("{folder}/{name}_{seed}_{variant}.gdt"),
                        original.variant().to_string(),
                    )?;
                }
            }
        }
        _ => return Err("usage: oracle FILE | oracle MIX SEEDS VARIANTS FOLDER".into()),
    }
    Ok(())
}
