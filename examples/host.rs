//! A Rust program that scripts itself in Lox: `cargo run --example host`.

use glasslox::stats::{self, Stats, units};
use glasslox::{Capture, Lox, Outcome};

const SCRIPT: &str = r#"
class Order {
  init(item, count) { this.item = item; this.total = price(item) * count; }
}
var orders = [];
for (var i = 1; i <= 1000; i = i + 1) orders.append(Order("tea", i));
gc();
print "the last order comes to " + str(orders[999].total);
print "phases so far: " + phases().join(", ");
"#;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (output, stats) = (Capture::new(), Stats::new(stats::Options::default()));
    let mut lox = Lox::builder().output(output.clone()).profiler(stats.clone()).build()?;
    lox.define("price", 1, |args| match args[0].as_string().as_deref() {
        Some("tea") => Ok(2.5),
        _ => Err(format!("We do not sell {}.", args[0])),
    });
    // The statistics can be read while the program runs.
    let so_far = stats.clone();
    lox.define("phases", 0, move |_| {
        let phases = so_far.gc().phases.into_iter();
        Ok(phases.map(|p| format!("{} {}", p.name, units::time(p.total_ns))).collect::<Vec<_>>())
    });

    lox.run("orders.lox", SCRIPT)?;
    print!("{}", output.take());

    let orders = lox.global("orders").ok_or("the script defines no orders")?;
    let reached = orders.deep_size().ok_or("there is no memory for the walk")?;
    println!("the list is {} bytes, and reaches {reached}", orders.size());

    // An error is a value, and the runtime lives on.
    if let Err(error) = lox.eval(r#"Order("coffee", 1)"#) {
        println!("{error}");
    }

    lox.finish(Outcome::Ok);
    for row in stats.report().objects {
        println!("{:>5} {:<8} {:>6} bytes", row.count, row.class, row.bytes);
    }
    Ok(())
}
