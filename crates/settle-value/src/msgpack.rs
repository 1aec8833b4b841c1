//! The MessagePack form in which values travel to and from providers.

use rmp::Marker;
use rmp::decode::{read_array_len, read_bin_len, read_bool, read_ext_meta, read_f32, read_f64, read_int};
use rmp::decode::{read_map_len, read_str_len};
use rmp::encode::{self, ByteBuf};

use crate::json::{child_type, type_from_bytes, type_to_json};
use crate::{Bound, Data, Number, Refinement, Step, Str, Type, Value, ValueError};

const REFINED_UNKNOWN: i8 = 12;
/// Providers refuse refinements of more than a kilobyte.
const LONGEST_PREFIX: usize = 255;
const DEEPEST_NESTING: usize = 256;
/// Room for a small object, so that its buffer need not grow.
const USUAL_BYTES: usize = 256;

/// Where `constraint` is dynamic the value is wrapped with its type. Marks are not written.
pub fn encode(value: &Value, constraint: &Type) -> Vec<u8> {
    let mut out = ByteBuf::with_capacity(USUAL_BYTES);
    write_value(value, constraint, &mut out);
    out.into_vec()
}

/// Writing to memory cannot fail, and `rmp` says so in its error types.
fn written<T, E>(_: Result<T, E>) {}

fn write_value(value: &Value, constraint: &Type, out: &mut ByteBuf) {
    if *constraint == Type::Dynamic && value.ty() != Type::Dynamic {
        written(encode::write_array_len(out, 2));
        written(encode::write_bin(out, type_to_json(&value.ty()).to_string().as_bytes()));
        return write_value(value, &value.ty(), out);
    }
    match value.data() {
        Data::Null(_) => written(encode::write_nil(out)),
        Data::Unknown(_, None) => out.as_mut_vec().extend([Marker::FixExt1.to_u8(), 0, 0]),
        Data::Unknown(_, Some(refinement)) => write_refinement(refinement, out),
        Data::Bool(value) => written(encode::write_bool(out, *value)),
        Data::Number(number) => write_number(number, out),
        Data::String(text) => written(encode::write_str(out, text)),
        Data::List(items) | Data::Set(items) | Data::Tuple(items) => {
            written(encode::write_array_len(out, items.len() as u32));
        }
        Data::Map(entries) | Data::Object(entries) => written(encode::write_map_len(out, entries.len() as u32)),
    }
    for (step, child) in value.children() {
        if let Some(name) = step.name() {
            written(encode::write_str(out, name));
        }
        match child_type(constraint, &step) {
            Some(ty) => write_value(child, ty, out),
            None => write_value(child, &child.ty(), out),
        }
    }
}

fn write_number(number: &Number, out: &mut ByteBuf) {
    if let Some(integer) = number.to_i64() {
        return written(encode::write_sint(out, integer));
    }
    let double = number.to_f64();
    let is_exact = Number::from_f64(double).is_some_and(|back| back.exact_decimal() == number.exact_decimal());
    if is_exact && !number.is_integer() {
        written(encode::write_f64(out, double));
    } else {
        written(encode::write_str(out, &number.to_string()));
    }
}

fn write_refinement(refinement: &Refinement, out: &mut ByteBuf) {
    let bound = |bound: &Bound| Value::tuple([Value::number(bound.number.clone()), Value::bool(bound.inclusive)]);
    let prefix = &refinement.prefix[..refinement.prefix.floor_char_boundary(LONGEST_PREFIX)];
    let fields = [
        refinement.not_null.then(|| Value::bool(false)),
        (!prefix.is_empty()).then(|| Value::string(prefix)),
        refinement.minimum.as_ref().map(bound),
        refinement.maximum.as_ref().map(bound),
        (refinement.min_length > 0).then(|| Value::number(refinement.min_length)),
        refinement.max_length.map(Value::number),
    ];
    let mut body = ByteBuf::new();
    written(encode::write_map_len(&mut body, fields.iter().flatten().count() as u32));
    for (key, field) in (1..).zip(&fields) {
        if let Some(field) = field {
            written(encode::write_sint(&mut body, key));
            write_value(field, &field.ty(), &mut body);
        }
    }
    written(encode::write_ext_meta(out, body.as_slice().len() as u32, REFINED_UNKNOWN));
    out.as_mut_vec().extend(body.as_slice());
}

pub fn decode(bytes: &[u8], constraint: &Type) -> Result<Value, ValueError> {
    Reader { rest: bytes }.value(constraint, 0)
}

struct Reader<'a> {
    rest: &'a [u8],
}

fn expected<E>(what: impl std::fmt::Display) -> impl FnOnce(E) -> ValueError {
    move |_| ValueError::new(format!("expected {what}"))
}

impl<'a> Reader<'a> {
    fn peek(&self) -> Result<Marker, ValueError> {
        self.rest.first().map(|byte| Marker::from_u8(*byte)).ok_or_else(|| ValueError::new("the data ends early"))
    }

    fn take(&mut self, length: u32) -> Result<&'a [u8], ValueError> {
        self.rest.split_off(..length as usize).ok_or_else(|| ValueError::new("the data ends early"))
    }

    fn bytes(&mut self) -> Result<&'a [u8], ValueError> {
        let length = match self.peek()? {
            Marker::Bin8 | Marker::Bin16 | Marker::Bin32 => read_bin_len(&mut self.rest),
            _ => read_str_len(&mut self.rest),
        };
        self.take(length.map_err(expected("string"))?)
    }

    fn text(&mut self) -> Result<Str, ValueError> {
        Ok(String::from_utf8_lossy(self.bytes()?).into())
    }

    fn value(&mut self, constraint: &Type, depth: usize) -> Result<Value, ValueError> {
        use Marker::{Ext8, Ext16, Ext32, FixExt1, FixExt2, FixExt4, FixExt8, FixExt16};
        if depth > DEEPEST_NESTING {
            return Err(ValueError::new(format!("the value is nested more than {DEEPEST_NESTING} levels deep")));
        }
        match (self.peek()?, constraint) {
            (Marker::Null, _) => self.take(1).map(|_| Value::null(constraint.clone())),
            (FixExt1 | FixExt2 | FixExt4 | FixExt8 | FixExt16 | Ext8 | Ext16 | Ext32, _) => self.unknown(constraint),
            (_, Type::Bool) => read_bool(&mut self.rest).map(Value::bool).map_err(expected("bool")),
            (_, Type::Number) => self.number().map(Value::number),
            (_, Type::String) => self.text().map(Value::string),
            (_, Type::Dynamic) => {
                read_array_len(&mut self.rest).map_err(expected("a value with its type"))?;
                let ty = type_from_bytes(self.bytes()?)?.without_optional();
                self.value(&ty, depth + 1)
            }
            (_, Type::List(_) | Type::Set(_) | Type::Tuple(_)) => self.sequence(constraint, depth),
            (_, Type::Map(_) | Type::Object(_)) => self.mapping(constraint, depth),
        }
    }

    fn child(&mut self, parent: &Type, step: Step, depth: usize) -> Result<Value, ValueError> {
        let ty = child_type(parent, &step).ok_or_else(|| ValueError::new("the type has no such element"));
        ty.and_then(|ty| self.value(ty, depth + 1)).map_err(|error| error.within(step))
    }

    fn sequence(&mut self, constraint: &Type, depth: usize) -> Result<Value, ValueError> {
        let length = read_array_len(&mut self.rest).map_err(expected(constraint))? as usize;
        let items = (0..length).map(|index| self.child(constraint, Step::Index(index), depth));
        let items = items.collect::<Result<Vec<_>, _>>()?;
        match constraint {
            Type::List(element) => Ok(Value::list((**element).clone(), items)),
            Type::Set(element) => Ok(Value::set((**element).clone(), items)),
            Type::Tuple(types) if types.len() == length => Ok(Value::tuple(items)),
            _ => Err(ValueError::new("the tuple has too few elements")),
        }
    }

    fn mapping(&mut self, constraint: &Type, depth: usize) -> Result<Value, ValueError> {
        let length = read_map_len(&mut self.rest).map_err(expected(constraint))?;
        let mut entries = Vec::new();
        for _ in 0..length {
            let key = String::from_utf8_lossy(self.bytes()?);
            // Objects share their attribute names with the type.
            let declared = constraint.attributes().and_then(|attributes| attributes.get_key_value(&*key));
            let key: Str = declared.map_or_else(|| key.into(), |(name, _)| name.clone());
            let step = if declared.is_some() { Step::Attribute(key.clone()) } else { Step::Key(key.clone()) };
            entries.push((key, self.child(constraint, step, depth)?));
        }
        let Some(attributes) = constraint.attributes() else {
            return Ok(Value::map(constraint.element().cloned().unwrap_or(Type::Dynamic), entries));
        };
        entries.sort_by(|a, b| a.0.cmp(&b.0));
        if !entries.iter().map(|(name, _)| name).eq(attributes.keys()) {
            return Err(ValueError::new("the object does not have the attributes of its type"));
        }
        Ok(Value::object_of(constraint, entries))
    }

    fn number(&mut self) -> Result<Number, ValueError> {
        let number = match self.peek()? {
            Marker::F32 => read_f32(&mut self.rest).ok().and_then(|single| Number::from_f64(single.into())),
            Marker::F64 => read_f64(&mut self.rest).ok().and_then(Number::from_f64),
            Marker::U64 => read_int::<u64, _>(&mut self.rest).ok().map(Number::from),
            Marker::FixStr(_) | Marker::Str8 | Marker::Str16 | Marker::Str32 => Number::parse(&self.text()?),
            _ => read_int::<i64, _>(&mut self.rest).ok().map(Number::from),
        };
        number.ok_or_else(|| ValueError::new("expected number"))
    }

    fn unknown(&mut self, constraint: &Type) -> Result<Value, ValueError> {
        let extension = read_ext_meta(&mut self.rest).map_err(expected("an unknown value"))?;
        let mut body = Reader { rest: self.take(extension.size)? };
        // A refinement only adds certainty, so one that cannot be read is left out.
        let refinement = (extension.typeid == REFINED_UNKNOWN).then(|| body.refinement()).flatten();
        Ok(Value::refined(constraint.clone(), refinement.unwrap_or_default()))
    }

    fn refinement(&mut self) -> Option<Refinement> {
        let mut refinement = Refinement::default();
        for _ in 0..read_map_len(&mut self.rest).ok()? {
            match read_int::<u8, _>(&mut self.rest).ok()? {
                1 => refinement.not_null = !read_bool(&mut self.rest).ok()?,
                2 => refinement.prefix = self.text().ok()?.to_string(),
                3 => refinement.minimum = Some(self.bound()?),
                4 => refinement.maximum = Some(self.bound()?),
                5 => refinement.min_length = read_int(&mut self.rest).ok()?,
                6 => refinement.max_length = Some(read_int(&mut self.rest).ok()?),
                _ => return None,
            }
        }
        Some(refinement)
    }

    fn bound(&mut self) -> Option<Bound> {
        read_array_len(&mut self.rest).ok()?;
        Some(Bound { number: self.number().ok()?, inclusive: read_bool(&mut self.rest).ok()? })
    }
}
