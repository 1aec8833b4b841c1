//! The names in the provider's `endpoints` block.

use settle_provider::Block;

/// Each group names one service, and the provider warns if it is given more than one of them.
const SYNONYMS: &str = "
    amp,prometheus,prometheusservice appautoscaling,applicationautoscaling appintegrations,appintegrationsservice
    ce,costexplorer cloudcontrol,cloudcontrolapi cloudhsmv2,cloudhsm cognitoidp,cognitoidentityprovider
    configservice,config cur,costandusagereportservice databrew,gluedatabrew deploy,codedeploy
    dms,databasemigration,databasemigrationservice ds,directoryservice elasticbeanstalk,beanstalk
    elasticsearch,es,elasticsearchservice elb,elasticloadbalancing elbv2,elasticloadbalancingv2
    events,eventbridge,cloudwatchevents evidently,cloudwatchevidently grafana,managedgrafana,amg
    inspector2,inspectorv2 kafka,msk lexmodels,lexmodelbuilding,lexmodelbuildingservice,lex lexv2models,lexmodelsv2
    location,locationservice logs,cloudwatchlog,cloudwatchlogs oam,cloudwatchobservabilityaccessmanager
    opensearch,opensearchservice osis,opensearchingestion rbin,recyclebin rdsdata,rdsdataservice
    redshiftdata,redshiftdataapiservice resourcegroupstaggingapi,resourcegroupstagging rum,cloudwatchrum s3,s3api
    serverlessrepo,serverlessapprepo,serverlessapplicationrepository servicecatalogappregistry,appregistry
    sfn,stepfunctions simpledb,sdb transcribe,transcribeservice";

pub(super) fn all(endpoints: &Block) -> Vec<&str> {
    endpoints.attributes.keys().map(|name| &**name).collect()
}

/// Keeps one name for each service.
pub(super) fn distinct(mut names: Vec<&str>) -> Vec<&str> {
    for group in SYNONYMS.split_whitespace() {
        let spare: Vec<&str> = group.split(',').filter(|name| names.contains(name)).skip(1).collect();
        names.retain(|name| !spare.contains(name));
    }
    names
}
